import { invalid } from '../errors.js';
import { openSource, type Source } from '../io/source.js';
import { classOf } from '../kinds.js';
import { type ByteStream, platform } from '../platform/platform.js';
import { launch } from '../runtime/init.js';
import type { Tensor } from '../tensor/tensor.js';
import { withSignal } from './cancellation.js';
import { LocalSession } from './local-session.js';
import { Model } from './model.js';
import { pushModel, type PushOptions } from './push-model.js';
import type { Outline, Session } from './session.js';
import type { ModelValue } from './values.js';
import { whileWorkerStarts } from './worker-channel.js';
import { WorkerSession } from './worker-session.js';

/** Options of `loadModel`. */
export interface LoadOptions extends PushOptions {
  /** Whether the model runs in a worker. The default is true on a page's main thread, and otherwise false. */
  worker?: boolean;
  /** The tensors that `run` gives, by name, in place of the model's own outputs. */
  outputs?: readonly string[];
  /** Fixes sizes that the model's inputs leave open, by their names, as in `{ batch: 1 }`. */
  sizes?: Readonly<Record<string, number>>;
  /** @internal For `fourlane inspect`, which also describes a model that fails to load. */
  onOutline?: (outline: Outline) => void;
}

function validate({ outputs = [], sizes = {}, externalData = {} }: LoadOptions): void {
  if (!Array.isArray(outputs) || !outputs.every((name) => typeof name === 'string'))
    throw invalid('loadModel', 'outputs must be an array of names');
  const isSize = (size: number): boolean => Number.isSafeInteger(size) && size >= 0;
  if (classOf(sizes) !== 'Object' || !Object.values(sizes).every(isSize))
    throw invalid('loadModel', 'sizes must map names to whole numbers that are not negative');
  if (classOf(externalData) !== 'Object')
    throw invalid('loadModel', 'externalData must be an object that maps names to sources');
}

/** Ends a download. Its chunks let go of it only once they have begun. */
async function abandon({ chunks }: ByteStream): Promise<void> {
  const iterator = chunks[Symbol.asyncIterator]();
  await iterator.next();
  await iterator.return?.();
}

/**
 * Loads an ONNX model. Its weights go into place as they arrive, so no file is ever held whole.
 * For a model that gives sequences or optionals, set `Output` to `ModelValue`.
 */
export async function loadModel<Output extends ModelValue = Tensor>(
  source: Source,
  options: LoadOptions = {},
): Promise<Model<Output>> {
  const { signal, worker = platform().isPageThread() } = options;
  const { outputs = [], sizes = {} } = options;
  return withSignal(signal, async (cancellation) => {
    validate(options);
    const local = worker ? undefined : launch({});
    // The request goes out while the engine starts.
    const open = async (): Promise<[ByteStream, Session]> => {
      const stream = await openSource(source, options);
      const settings = { fileSize: stream.size, outputs, sizes };
      try {
        const host = await local?.engine;
        return [stream, host ? new LocalSession(host, settings) : new WorkerSession(settings)];
      } catch (error) {
        abandon(stream).catch(() => undefined);
        throw error;
      }
    };
    const [stream, session] = await (worker ? whileWorkerStarts(open) : open());
    try {
      await pushModel(session, { ...stream, source }, options, cancellation, () => {
        if (session instanceof LocalSession) options.onOutline?.(session.outline());
      });
      await local?.ready;
      return new Model<Output>(session, await session.finish(cancellation));
    } catch (error) {
      session.dispose();
      throw error;
    }
  });
}
