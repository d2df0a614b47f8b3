// The demo site in Chromium, with files of this machine in place of the hub's.

const { launchChromium } = require('./browser.cjs');
const { EXAMPLES } = require('./examples.cjs');
const { serveHub } = require('./hub.cjs');
const { startVite } = require('./vite.cjs');

/** Keeps the site up for the tests around the call. An uncaught error on a page fails its test. */
function useSite(files = {}, startServer = () => startVite(EXAMPLES)) {
  let server, browser, hub;
  const errors = [];
  beforeAll(async () => {
    hub = await serveHub(files);
    server = await startServer();
    browser = await launchChromium();
  });
  afterAll(() => Promise.all([browser?.close(), server?.close(), hub?.close()]));
  afterEach(() => expect(errors.splice(0)).toEqual([]));

  /** Opens a page as a new visitor, after closing the last. */
  async function open(path, options) {
    await browser.contexts()[0]?.close();
    hub.requests.length = 0;
    const page = await browser.newPage(options);
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => errors.push(error));
    await page.context().route('https://huggingface.co/**', (route) => {
      const location = hub.url + new URL(route.request().url()).pathname;
      return route.fulfill({
        status: 307,
        headers: { location, 'Access-Control-Allow-Origin': '*' },
      });
    });
    await page.goto(server.url + path);
    return page;
  }
  return { open, downloads: () => hub.requests };
}

/** Waits for a status that matches, and gives it. An error on the page is thrown instead. */
async function statusOf(page, pattern) {
  const status = page.locator('#status [role=status]', { hasText: pattern });
  const found = status.or(page.locator('[role=alert]:not(:empty)'));
  const [role, text] = await found.evaluate(({ role, textContent }) => [role, textContent]);
  if (role === 'alert') throw new Error(text);
  return text;
}

const errorOf = (page) => page.textContent('[role=alert]:not(:empty)');

/** The label and the figure of each row. */
const rankingOf = (page) =>
  page.$$eval('.ranking li', (rows) =>
    rows.map(({ children: [label, figure] }) => [
      label.textContent,
      parseFloat(figure.textContent),
    ]),
  );

/** Gives the page a model as a file of the visitor's own. */
const openModel = (page, bytes) =>
  page.setInputFiles('#model-file', { name: 'mine', mimeType: '', buffer: Buffer.from(bytes) });

/** Sends a message on the chat page. */
async function say(page, message) {
  await page.fill('#message', message);
  await page.press('#message', 'Enter');
}

/** Waits for the chat page's reply, and gives all that its log shows. */
async function logOf(page) {
  await page.waitForSelector('[role=log][aria-busy=false]');
  return page.locator('[role=log] p').allTextContents();
}

/** Types on the translation page, and gives what it shows once it has caught up. */
async function translate(page, text) {
  await page.fill('#text', text);
  return page.textContent('#translation[aria-busy=false]');
}

module.exports = { errorOf, logOf, openModel, rankingOf, say, translate, statusOf, useSite };
