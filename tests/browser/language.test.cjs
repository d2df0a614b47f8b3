const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { launchChromium, serve } = require('../support/browser.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const { gguf } = require('../support/gguf.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');

const folder = scratchFolder();
let browser;

beforeAll(async () => {
  writeFileSync(join(folder, 'index.html'), '<!doctype html><title>Chat</title>');
  writeFileSync(join(folder, 'model.gguf'), gguf(tinyModel()));
  browser = await launchChromium();
});

afterAll(() => browser.close());

/** Runs `body` on a page with a strict policy. */
async function onPage(body, refuse) {
  const headers = { 'Content-Security-Policy': "script-src 'self' 'wasm-unsafe-eval'" };
  const server = await serve([folder, join(__dirname, '../../dist')], { headers, refuse });
  const page = await browser.newPage();
  try {
    await page.goto(server.url);
    return await page.evaluate(body);
  } finally {
    await page.close();
    await server.close();
  }
}

test('a page chats through the worker, with no engine of its own, as it would without one', async () => {
  const [inWorker, onThread] = await onPage(async () => {
    const [fl, text] = [await import('/web.mjs'), await import('/text.mjs')];
    async function chat(options) {
      const llm = await text.loadLanguageModel('model.gguf', options);
      const editLogits = (logits) => logits.fill(-Infinity, 128).fill(-Infinity, 0, 97);
      const settings = { seed: 1, maxTokens: 20, editLogits };
      let reply = '';
      for await (const token of llm.chat([{ role: 'user', content: 'Hi' }], settings))
        reply += token.text;
      llm.dispose();
      return { reply, hasEngine: fl.memory().heapBytes > 0 };
    }
    return [await chat(), await chat({ worker: false })];
  });
  expect(inWorker).toEqual({ reply: expect.stringMatching(/^[a-\x7f]{20}$/), hasEngine: false });
  expect(onThread).toEqual({ reply: inWorker.reply, hasEngine: true });
});

test("a missing file of the worker's is named", async () => {
  const failure = await onPage(
    async () => {
      const { loadLanguageModel } = await import('/text.mjs');
      return loadLanguageModel('model.gguf').catch(({ code, message }) => ({ code, message }));
    },
    ({ url }) => url.includes('text-worker'),
  );
  expect(failure).toEqual({
    code: 'load_failed',
    message: expect.stringMatching(/cannot load http.*text-worker\.js/),
  });
});
