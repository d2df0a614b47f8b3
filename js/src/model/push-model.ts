import { progressOf, type ProgressOptions } from '../io/progress.js';
import type { Source, SourceOptions } from '../io/source.js';
import type { ByteStream } from '../platform/platform.js';
import type { Cancellation } from './cancellation.js';
import { type ExternalData, openExternalFile } from './external-data.js';
import { MODEL_FILE, type Session } from './session.js';

export interface PushOptions extends SourceOptions, ProgressOptions {
  /** The files of external tensors, by their names in the model. Others are looked for beside it. */
  externalData?: ExternalData;
}

/** Gives a session the bytes of an ONNX file that is open, and then those of its external data. */
export async function pushModel(
  session: Pick<Session, 'push' | 'externalFiles'>,
  { source, origin, chunks, size, expectedSize = size }: ByteStream & { source: Source },
  options: PushOptions,
  cancellation: Cancellation,
  onParsed?: () => void,
): Promise<void> {
  const { onProgress } = options;
  let loaded = 0;
  let total = expectedSize;
  const pushFile = async (file: number, bytes: typeof chunks, wanted: number): Promise<void> => {
    const end = loaded + wanted;
    for await (const chunk of bytes) {
      const part = chunk.subarray(0, end - loaded);
      await session.push(file, part, cancellation);
      loaded += part.length;
      onProgress?.(progressOf(loaded, total));
      if (loaded === end) return;
    }
  };
  await pushFile(MODEL_FILE, chunks, Infinity);
  const files = await session.externalFiles(cancellation);
  onParsed?.();
  total = files.reduce((sum, file) => sum + file.size, loaded);
  for (const [index, file] of files.entries()) {
    const external = await openExternalFile({ source, origin }, file.location, options);
    await pushFile(index, external.chunks, file.size);
  }
}
