import { FORMAT, type Store } from './store.js';
import { chunksOf } from './streams.js';

const PREFIX = `fourlane-${FORMAT}/`;
/** Cache Storage takes only URLs as keys. Nothing is ever fetched from this one. */
const BASE = 'https://fourlane.invalid/';

/** Cache Storage, with a cache for each folder. Where the host has none, every call rejects. */
export const webStore: Store = {
  async folders() {
    const names = await caches.keys();
    return names.filter((name) => name.startsWith(PREFIX)).map((name) => name.slice(PREFIX.length));
  },

  async files(folder) {
    const requests = await (await caches.open(PREFIX + folder)).keys();
    return requests.map(({ url }) => url.slice(BASE.length));
  },

  async read(folder, file, buffer) {
    const response = await caches.match(BASE + file, { cacheName: PREFIX + folder });
    if (response === undefined) throw new Error(`${file} is not in the cache`);
    let length = 0;
    for await (const chunk of chunksOf(response.body, undefined)) {
      buffer.set(chunk, length);
      length += chunk.length;
    }
    return buffer.subarray(0, length);
  },

  async write(folder, file, bytes) {
    // A body of bytes would be copied, and the copy kept until it is collected.
    const body = new ReadableStream({
      start(controller) {
        controller.enqueue(bytes);
        controller.close();
      },
    });
    await (await caches.open(PREFIX + folder)).put(BASE + file, new Response(body));
  },

  async remove(folder) {
    await caches.delete(PREFIX + folder);
  },
};
