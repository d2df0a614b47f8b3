// A process is killed at each step of a download or a save in turn.

const { spawn } = require('node:child_process');
const { randomBytes, randomUUID } = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const { dirname, join } = require('node:path');

const { loadCheckpoint, saveCheckpoint } = require('fourlane/optim');

const { sha256, start } = require('../support/downloads.cjs');
const fl = require('../support/fourlane.cjs');

/** Runs the script once for each step, and at last to its end. Gives how often it was killed. */
async function killAtEachStep(script, { before, after }) {
  for (let step = 0; ; step++) {
    await before();
    const child = spawn(
      process.execPath,
      ['--require', join(__dirname, 'die-in-write.cjs'), '-e', script],
      {
        env: { ...process.env, DIE_AT: step },
        stdio: 'inherit',
      },
    );
    const [code, signal] = await once(child, 'exit');
    await after();
    if (signal === 'SIGKILL') continue;
    expect(code).toBe(0);
    return step;
  }
}

test('a download that replaces a cached file leaves one whole version, and the next load is right', async () => {
  const [old, fresh] = [randomBytes(1000), randomBytes(2 ** 22 + 1000)];
  const server = await start(old);
  const url = `${server.url}/m`;
  const load = async (settings) => (
    Object.assign(server, settings),
    sha256(await fl.loadBytes(url))
  );
  const kills = await killAtEachStep(`require('fourlane').loadBytes('${url}')`, {
    async before() {
      await fl.clearCache();
      await load({ body: old, headers: { ETag: '"old"' } });
      Object.assign(server, { body: fresh, headers: { ETag: '"fresh"' } });
    },
    async after() {
      expect([old, fresh].map(sha256)).toContain(await load({ status: 503 }));
      expect(await load({ status: undefined })).toBe(sha256(fresh));
      expect(await load({ status: 503 })).toBe(sha256(fresh));
      server.status = undefined;
      expect(await fl.listCache()).toEqual([{ name: url, bytes: fresh.length, complete: true }]);
    },
  });
  expect(kills).toBeGreaterThanOrEqual(12);
});

describe('a checkpoint', () => {
  const pathOf = () => join(process.env.FOURLANE_CACHE, 'run.safetensors');
  const save = () => saveCheckpoint(pathOf(), { weights: { w: fl.ones(1000) } }, { epoch: '1' });
  const script = () => `const fl = require('fourlane');
    fl.init({ threads: 1 }).then(() => require('fourlane/optim').saveCheckpoint(
      ${JSON.stringify(pathOf())}, { weights: { w: fl.ones(1000).mul(2) } }, { epoch: '2' }))`;

  test('is the old one or the new one, and later saves clear the drafts away', async () => {
    const found = [];
    await killAtEachStep(script(), {
      before: save,
      async after() {
        const w = fl.zeros(1000);
        const { epoch } = await loadCheckpoint(pathOf(), { weights: { w } });
        found.push([epoch, w.sum().item()]);
      },
    });
    expect(found).toEqual([...Array(2).fill(['1', 1000]), ['2', 2000]]);

    const folder = dirname(pathOf());
    const other = `.${randomUUID()}.partial`;
    fs.writeFileSync(join(folder, other), '');
    // A young draft may belong to a process that is still writing.
    await save();
    expect(fs.readdirSync(folder)).toHaveLength(4);
    for (const name of fs.readdirSync(folder)) fs.utimesSync(join(folder, name), 0, 0);
    await save();
    expect(fs.readdirSync(folder).sort()).toEqual([other, 'run.safetensors']);
  });
});
