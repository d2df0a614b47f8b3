export async function fetchWasm(url: string): Promise<WebAssembly.Module> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const type = response.headers.get('content-type');
  if (type?.startsWith('text/html')) throw new Error('the server sent an HTML page in its place');
  // Only streaming lets a browser cache the compiled code, and it needs the right type.
  return type === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}
