// Where contestants run. `spawn()` gives one in a process of its own: { send, close, findPid }.

import { execFileSync, fork } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { build } from 'esbuild';

import { ROOT } from '../../js/scripts/shell.mjs';
import { ISOLATION, launchChromium, serve } from '../support/browser.cjs';
import { launchFirefox } from '../support/other-browsers.cjs';

export function nodeHost(execPath, folders, { widens = false } = {}) {
  const version = execFileSync(execPath, ['-p', 'process.versions.node']).toString().trim();
  const execArgv = widens ? ['--experimental-wasm-revectorize'] : [];
  return {
    name: ['Node', version, ...execArgv].join(' '),
    label: widens ? 'Widened' : `Node ${parseInt(version)}`,
    spawn() {
      // Like a new page, it starts with no downloads.
      const env = { ...process.env, FOURLANE_CACHE: mkdtempSync(join(folders[0], 'cache-')) };
      const child = fork(join(ROOT, 'tests/bench/node-contestant.cjs'), folders, {
        execPath,
        execArgv,
        env,
      });
      const send = (...message) =>
        new Promise((resolve, reject) => {
          const died = () => reject(new Error(`the contestant died during ${message[0]}`));
          child.once('exit', died).once('message', ({ result }) => {
            child.off('exit', died);
            resolve(result);
          });
          child.send(message);
        });
      return { send, close: () => child.kill(), findPid: () => child.pid };
    },
    close() {},
  };
}

/** Writes the page to the first folder, and serves it. */
async function servePage(folders) {
  await build({
    entryPoints: [join(ROOT, 'tests/bench/page-contestant.mjs')],
    outfile: join(folders[0], 'page.js'),
    bundle: true,
    format: 'esm',
    external: [
      '/web.mjs',
      '/optim.mjs',
      '/ort.mjs',
      '/text.mjs',
      '/ort.wasm.min.mjs',
      '/wllama*',
      '/@huggingface/*',
    ],
    logLevel: 'error',
  });
  await writeFile(
    join(folders[0], 'index.html'),
    '<!doctype html><script type="module" src="page.js"></script>',
  );
  const packages = [
    'dist',
    'node_modules/onnxruntime-web/dist',
    'node_modules/@tensorflow/tfjs-backend-wasm/dist',
  ];
  return serve([...folders, ...packages.map((folder) => join(ROOT, folder))], {
    headers: ISOLATION,
  });
}

function browserHost(label, version, browser, server, findPid) {
  return {
    name: `${label} ${version}`,
    label,
    isBrowser: true,
    async spawn() {
      const page = await browser.newPage();
      await page.goto(server.url);
      const send = (...message) =>
        page.evaluate(([command, ...args]) => globalThis.commands[command](...args), message);
      return { send, close: () => page.close(), findPid: () => findPid(page) };
    },
    close: () => Promise.all([browser.close(), server.close()]),
  };
}

export async function firefoxHost(folders) {
  const browser = await launchFirefox();
  return browserHost(
    'Firefox',
    (await browser.version()).split('/').at(-1),
    browser,
    await servePage(folders),
  );
}

export async function chromiumHost(folders) {
  const server = await servePage(folders);
  const browser = await launchChromium();
  const session = await browser.newBrowserCDPSession();
  /** A page's process is the one whose clock advances when the page is made to work. */
  async function findRenderer(page) {
    const list = async () => (await session.send('SystemInfo.getProcessInfo')).processInfo;
    const before = new Map((await list()).map(({ id, cpuTime }) => [id, cpuTime]));
    await page.evaluate(() => {
      for (const end = performance.now() + 500; performance.now() < end;);
    });
    const gain = ({ id, type, cpuTime }) => (type === 'renderer' && cpuTime - before.get(id)) || 0;
    return (await list()).reduce((a, b) => (gain(a) > gain(b) ? a : b)).id;
  }
  return browserHost('Chromium', browser.version(), browser, server, findRenderer);
}
