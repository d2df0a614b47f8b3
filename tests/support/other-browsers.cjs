// The system's Firefox and WebKitGTK. Each function opens a page, and gives the result of the
// promise that the page keeps in `globalThis.outcome`.

const { spawn } = require('node:child_process');
const { setTimeout: sleep } = require('node:timers/promises');

const { launch } = require('puppeteer-core');

const { findProgram } = require('./browser.cjs');
const { freePort } = require('./server-process.cjs');

const PATIENCE_MS = 170_000;

function launchFirefox() {
  const executablePath = findProgram('FIREFOX', 'firefox-esr', 'firefox');
  return launch({ browser: 'firefox', executablePath, timeout: PATIENCE_MS });
}

async function inFirefox(url) {
  const browser = await launchFirefox();
  try {
    const page = await browser.newPage();
    await page.goto(url, { timeout: PATIENCE_MS });
    return await page.evaluate('globalThis.outcome');
  } finally {
    await browser.close();
  }
}

/** WebKitGTK needs a display, and speaks only WebDriver. */
async function inWebKit(url) {
  const port = await freePort();
  const driver = spawn(
    findProgram('XVFB_RUN', 'xvfb-run'),
    ['--auto-servernum', findProgram('WEBKIT_DRIVER', 'WebKitWebDriver'), `--port=${port}`],
    // Unlike Safari, it has shared memory only when asked.
    { detached: true, stdio: 'ignore', env: { ...process.env, JSC_useSharedArrayBuffer: '1' } },
  );
  async function send(method, path, body) {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, {
      method,
      body: body && JSON.stringify(body),
    });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`WebKitWebDriver: ${value.error}: ${value.message}`);
    return value;
  }
  try {
    while (driver.exitCode === null && !(await send('GET', '/status').catch(() => false)))
      await sleep(100);
    const capabilities = { alwaysMatch: { timeouts: { script: PATIENCE_MS } } };
    const session = `/session/${(await send('POST', '/session', { capabilities })).sessionId}`;
    await send('POST', `${session}/url`, { url });
    const evaluate = (script) => send('POST', `${session}/execute/sync`, { script, args: [] });
    // It does not wait for module scripts.
    while (await evaluate('return document.readyState !== "complete"')) await sleep(100);
    return await evaluate('return globalThis.outcome');
  } finally {
    // The display, the driver and the browser are all in the group that was started here.
    if (driver.exitCode === null) process.kill(-driver.pid);
  }
}

module.exports = { inFirefox, inWebKit, launchFirefox };
