// A server of one file at every path, whose behaviour a test may change between requests.

const { createServer } = require('node:http');
const { gzipSync } = require('node:zlib');

const { listen } = require('./loopback.cjs');

/**
 * `body` and `headers` are what it serves. `status` replaces the answer, `redirect(request)` may
 * give a location, and `isDown` drops every connection. `ranges: false` ignores Range, and `gzip`
 * compresses whole answers. Each entry of `breaks` ends one answer after so many bytes, or with
 * `stall` leaves it hanging. `log` has the requests, and `sent` counts the bytes of the bodies.
 */
async function serveFile(body, settings = {}) {
  const state = { body, headers: { ETag: '"1"' }, ranges: true, breaks: [], log: [], sent: 0 };
  Object.assign(state, settings);
  const server = createServer((request, response) => {
    const { url, method, headers } = request;
    state.log.push({ url, method, range: headers.range, authorization: headers.authorization });
    if (state.isDown) return request.destroy();
    if (state.isSilent) return undefined;
    response.setHeader('Access-Control-Allow-Origin', '*');
    if (method === 'OPTIONS')
      return response.writeHead(204, { 'Access-Control-Allow-Headers': 'authorization' }).end();
    const location = state.redirect?.(request);
    if (location) return response.writeHead(302, { Location: location }).end();
    let bytes = typeof state.body === 'function' ? state.body(url) : state.body;
    if (state.status || !bytes) return response.writeHead(state.status ?? 404).end();

    const range = state.ranges && /^bytes=(\d+)-(\d*)$/.exec(headers.range ?? '');
    const extra = {};
    if (range) {
      const [start, last] = [Number(range[1]), Number(range[2] || bytes.length - 1)];
      if (start >= bytes.length) return response.writeHead(416).end();
      extra['Content-Range'] = `bytes ${start}-${last}/${bytes.length}`;
      bytes = bytes.subarray(start, last + 1);
    } else if (state.gzip) {
      bytes = gzipSync(bytes, { level: 1 });
      Object.assign(extra, { 'Content-Encoding': 'gzip', ETag: `W/${state.headers.ETag}` });
    }
    response.writeHead(range ? 206 : 200, {
      ...state.headers,
      ...extra,
      'Content-Length': bytes.length,
    });
    const limit = bytes.length > 1 ? state.breaks.shift() : undefined;
    state.sent += limit ?? bytes.length;
    if (limit === undefined) return response.end(bytes);
    // The pause lets the client take what was sent, which a break would otherwise discard.
    return response.write(bytes.subarray(0, limit), () => {
      if (!state.stall) setTimeout(() => response.socket?.end(), 100);
    });
  });
  return Object.assign(state, await listen(server));
}

module.exports = { serveFile };
