const { existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

const { loadTranslator } = require('fourlane/text');

const { start } = require('../support/downloads.cjs');
const { fourlaneError } = require('../support/expectations.cjs');
require('../support/fourlane.cjs');

const FOLDER = join(__dirname, '../fixtures/marian/split');
const { sources } = require('../fixtures/marian/expected.json');

const fileAt = (url) => existsSync(join(FOLDER, url)) && readFileSync(join(FOLDER, url));

async function translate(folder) {
  const translator = await loadTranslator(folder);
  return translator.translate(sources[0], { beams: 1 }).finally(() => translator.dispose());
}

test('a site that answers unknown paths with its home page serves a flat export', async () => {
  const server = await start((url) => {
    const file = fileAt(url);
    server.headers = file ? {} : { 'Content-Type': 'text/html' };
    return file || Buffer.from('<!doctype html>');
  });
  expect(await translate(`${server.url}/`)).toBe(await translate(FOLDER));
  await expect(translate(`${server.url}/elsewhere/`)).rejects.toThrow(
    fourlaneError('load_failed', /HTML page in place of config\.json/),
  );
});

test('a folder without a generation config loads offline from the cache', async () => {
  const server = await start((url) => !url.includes('generation_config') && fileAt(url));
  const online = await translate(`${server.url}/`);
  server.isDown = true;
  expect(await translate(`${server.url}/`)).toBe(online);
});

test('a generation config that cannot be reached is not taken to be absent', async () => {
  const server = await start((url) => {
    server.status = url.includes('generation_config') ? 503 : undefined;
    return fileAt(url);
  });
  await expect(translate(`${server.url}/`)).rejects.toThrow(
    fourlaneError('load_failed', /generation_config\.json.*503/),
  );
});
