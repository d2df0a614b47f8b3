// Native llama.cpp from conda-forge: the oracle for language models. It is too slow to be a peer.

import { join } from 'node:path';

import { run } from '../../js/scripts/shell.mjs';
import { condaPackage } from '../../js/scripts/toolchain.mjs';

/** Runs one of its programs, such as `llama-quantize`, and gives the output. */
export async function llamaCpp(program, ...args) {
  const prefix = await condaPackage('llama.cpp', '9222', ['llama.cpp=*=cpu*']);
  return run(join(prefix, 'bin', program), args.map(String));
}
