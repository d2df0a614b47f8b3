// The tarball in each bundler, with no configuration, and what comes out in Chromium.

const { copyFileSync, cpSync, mkdirSync, rmSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { ISOLATION, launchChromium, serve, STRICT_CSP } = require('../support/browser.cjs');
const { freePort, startServer } = require('../support/server-process.cjs');
const { installApp, pack, scratch, SLOW, tool } = require('../support/tarball.cjs');
const { run } = require('../support/user-shell.cjs');
const { startVite } = require('../support/vite.cjs');

const TOOLS = ['next@16.5.3', 'react@19', 'react-dom@19', 'vite@7'];

/** What app/check.mjs says when all is well. */
const success = (threads) => `y=6 weight=2 HelloHello zwei. threads=${threads}`;

let app, browser;
beforeAll(async () => {
  app = installApp(pack('--ignore-scripts'), ...TOOLS);
  browser = await launchChromium();
}, SLOW);
afterAll(() => browser.close());

/** Opens a server's page, gives what `use` makes of it, and stops the server. */
async function visit({ url, close }, use = (page) => page.locator('output').textContent()) {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  try {
    await page.goto(url);
    return await use(page, url);
  } finally {
    await page.close();
    await close();
  }
}

const serveBuilt = (folder, headers) =>
  serve([join(app, folder), join(app, 'public')], { headers });

function writePage(folder, script) {
  const tag = script ? `<script defer src="${script}"></script>` : '';
  writeFileSync(join(app, folder, 'index.html'), `<!doctype html>${tag}`);
}

test.each([
  ['8', () => startVite(app)],
  ['7', () => startVite(app, 'node_modules/vite/bin/vite.js')],
])('the dev server of Vite %s', async (_, start) => {
  rmSync(join(app, 'node_modules/.vite'), { recursive: true, force: true });
  expect(await visit(await start())).toBe(success(1));
});

test.each([
  ['vite', ['build', '--outDir=vite']],
  ['webpack', ['--mode=production', '--entry=./main.mjs', '--output-path=webpack']],
])('a %s build, as it is and with isolation and a strict CSP', async (name, args) => {
  tool(app, name, ...args);
  if (name === 'webpack') writePage(name, 'main.js');
  expect(await visit(await serveBuilt(name))).toBe(success(1));
  expect(await visit(await serveBuilt(name, { ...ISOLATION, ...STRICT_CSP }))).toBe(success(2));
});

describe('Next.js, on the client and on the server', () => {
  const NEXT = 'node_modules/next/dist/bin/next';

  async function expectSite(server) {
    const lines = await visit(server, async (page, url) => [
      await page.locator('output').textContent(),
      await (await page.request.get(new URL('/api', url).href)).json(),
    ]);
    expect(lines).toEqual([success(1), [success(2), success(2)]]);
  }

  const ADDRESS = ['--hostname=127.0.0.1', '--port=0'];
  const build = (bundler) =>
    expect(run(app, process.execPath, NEXT, 'build', bundler)).not.toMatch(/warning/i);

  test('in development', async () => {
    await expectSite(await startServer(app, [NEXT, 'dev', ...ADDRESS]));
  });

  test('built with webpack', async () => {
    build('--webpack');
    await expectSite(await startServer(app, [NEXT, 'start', ...ADDRESS]));
  });

  // A standalone server has only the files that the build found it to need.
  test('built with Turbopack, and moved elsewhere', async () => {
    writeFileSync(join(app, 'next.config.mjs'), "export default { output: 'standalone' };");
    build('--turbopack');
    const site = join(scratch, 'standalone');
    cpSync(join(app, '.next/standalone'), site, { recursive: true });
    for (const folder of ['public', '.next/static'])
      cpSync(join(app, folder), join(site, folder), { recursive: true });
    const address = { HOSTNAME: '127.0.0.1', PORT: String(await freePort()) };
    await expectSite(await startServer(site, ['server.js'], address));
  });
});

describe('fourlane/inline, bundled by esbuild', () => {
  const headers = { ...ISOLATION, ...STRICT_CSP };

  function bundle(name, ...flags) {
    tool(
      app,
      'esbuild',
      `${name}.mjs`,
      '--bundle',
      '--minify',
      `--outfile=${name}/main.js`,
      ...flags,
    );
  }

  test('on a page', async () => {
    bundle('inline');
    writePage('inline', 'main.js');
    expect(await visit(await serveBuilt('inline', headers))).toBe(success(1));
  });

  test('in a service worker', async () => {
    bundle('service-worker');
    writePage('service-worker');
    const ask = async () => {
      await navigator.serviceWorker.register('main.js');
      (await navigator.serviceWorker.ready).active.postMessage('check');
      return new Promise((resolve) => {
        navigator.serviceWorker.onmessage = ({ data }) => resolve(data);
      });
    };
    const server = await serveBuilt('service-worker', headers);
    expect(await visit(server, (page) => page.evaluate(ask))).toBe(success(1));
  });

  test('in an AudioWorklet', async () => {
    bundle('worklet');
    writePage('worklet');
    const render = async () => {
      const context = new OfflineAudioContext(1, 512, 16_000);
      await context.audioWorklet.addModule('main.js');
      const bytes = await (await fetch('counter.onnx')).arrayBuffer();
      const gain = new AudioWorkletNode(context, 'gain', { processorOptions: { bytes } });
      const outcome = await new Promise((resolve) => (gain.port.onmessage = resolve));
      const source = new ConstantSourceNode(context, { offset: 0.25 });
      source.connect(gain).connect(context.destination);
      source.start();
      return [outcome.data, ...new Set((await context.startRendering()).getChannelData(0))];
    };
    const server = await serveBuilt('worklet', headers);
    expect(await visit(server, (page) => page.evaluate(render))).toEqual(['ready', 0.25 * 3.25]);
  });

  test('in Node, as one file with no node_modules', () => {
    bundle('inline-node', '--platform=node');
    const folder = join(scratch, 'alone');
    mkdirSync(folder);
    copyFileSync(join(app, 'inline-node/main.js'), join(folder, 'main.js'));
    expect(run(folder, process.execPath, 'main.js', join(app, 'public')).trim()).toBe(success(1));
  });
});
