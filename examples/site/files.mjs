export async function readBytes(source, { onProgress, signal }) {
  if (source instanceof Blob) return new Uint8Array(await source.arrayBuffer());
  const r = await fetch(
    String(source).replace(/^hf:([^/]+\/[^/]+)/, 'https://huggingface.co/$1/resolve/main'),
    { signal },
  );
  if (!r.ok) throw new Error(`cannot load ${source}: HTTP ${r.status}`);
  return new Uint8Array(await r.arrayBuffer());
}
export const readJson = async (s, signal) =>
  JSON.parse(new TextDecoder().decode(await readBytes(s, { signal })));
