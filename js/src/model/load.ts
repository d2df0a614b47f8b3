import { FourlaneError } from '../errors.js';
import { openSource, type Source } from '../io/source.js';
import { platform } from '../platform/platform.js';
import { requireEngine } from '../runtime/engine.js';
import { init } from '../runtime/init.js';
import { withSignal } from './cancellation.js';
import { LocalSession } from './local-session.js';
import { Model } from './model.js';

import { WorkerSession } from './worker-session.js';

export interface Progress {
  /** Bytes so far. */
  loaded: number;
  /** Absent if the size is not known. */
  total?: number;
}

export interface LoadOptions {
  onProgress?: (progress: Progress) => void;
  /** Stops the download or the load. The call rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Whether the model runs in a worker. The default is true on a page's main thread, and otherwise false. */
  worker?: boolean;
  /** The tensors that `run` gives, by name, in place of the model's own outputs. */
  outputs?: readonly string[];
}

/** Loads an ONNX model. Its weights go into place as they arrive, so the file is never held whole. */
export async function loadModel(source: Source, options: LoadOptions = {}): Promise<Model> {
  const { onProgress, signal, worker = platform().isPageThread(), outputs = [] } = options;
  return withSignal(signal, async (cancellation) => {
    if (!Array.isArray(outputs) || !outputs.every((name) => typeof name === 'string')) {
      throw new FourlaneError('invalid_argument', 'loadModel: outputs must be an array of names');
    }
    if (!worker) await init();
    const { chunks, size, expectedSize = size } = await openSource(source, signal);
    const settings = { fileSize: size, outputs };
    const session = worker
      ? new WorkerSession(settings)
      : new LocalSession(requireEngine(), settings);
    try {
      let loaded = 0;
      for await (const chunk of chunks) {
        await session.push(chunk, cancellation);
        loaded += chunk.length;
        onProgress?.({
          loaded,
          total: expectedSize !== undefined && loaded <= expectedSize ? expectedSize : undefined,
        });
      }
      return new Model(session, await session.finish(cancellation));
    } catch (error) {
      session.dispose();
      throw error;
    }
  });
}
