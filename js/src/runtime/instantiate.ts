import { loadFailure } from '../errors.js';
import { type BuildName, platform, type Thread } from '../platform/platform.js';
import type { Native } from './native.js';

function naming<T>(location: string, work: Promise<T>): Promise<T> {
  return work.catch((cause: unknown) => {
    throw loadFailure(location, cause);
  });
}

/** Loads one build. A failure names the file and the cause. */
export async function instantiate(
  name: BuildName,
  startThread: (glue: string) => Thread,
): Promise<Native> {
  const { glue, wasm } = platform().files(name);
  const [createNative, module] = await Promise.all([
    naming(glue, platform().loadGlue(glue)),
    naming(wasm, platform().compile(wasm)),
  ]);
  const creating = new Promise<Native>((resolve, reject) => {
    createNative({
      instantiateWasm(imports, done) {
        WebAssembly.instantiate(module, imports)
          .then((instance) => {
            done(instance, module);
          })
          .catch(reject);
      },
      Worker: function () {
        return startThread(glue);
      },
      // Whatever matters reaches the caller as an error.
      printErr: () => undefined,
    }).then(resolve, reject);
  });
  return naming(wasm, creating);
}
