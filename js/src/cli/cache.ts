import { type CachedFile, clearCache, listCache } from 'fourlane';

import { cachePath } from '../platform/user-folder.mjs';
import { type Command, UsageError } from './command.js';
import { megabytes, report, table } from './terminal.js';

function listing(files: CachedFile[], ending: string): string {
  const rows = files.map(({ name, bytes, complete }) => [
    megabytes(bytes),
    complete ? name : `${name} (unfinished)`,
  ]);
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  return table([...rows, [megabytes(total), ending]], 1);
}

export const cache: Command = {
  summary: 'List or clear the downloads that are kept',
  operands: '[list | clear [NAME]]',
  operandCount: [0, 2],
  details: 'A NAME such as hf:owner/repository\nclears only what is at or under it.',
  options: {},

  async run(args) {
    const [action = 'list', name] = [args.operands.at(0), args.operands.at(1)];
    const folder = cachePath('downloads');
    if (action === 'clear') {
      const files = await clearCache(name);
      if (name !== undefined && files.length === 0)
        throw new Error(`the cache has nothing named ${name}`);
      report(args, { folder, files }, () => listing(files, `removed from ${folder}`));
    } else if (action === 'list' && name === undefined) {
      const files = await listCache();
      report(args, { folder, files }, () => listing(files, `in ${folder}`));
    } else {
      throw new UsageError('expected "list", "clear" or "clear NAME"');
    }
  },
};
