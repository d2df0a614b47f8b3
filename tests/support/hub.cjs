// Stands in for the Hugging Face Hub, on the loopback address.

const { createReadStream, existsSync, statSync } = require('node:fs');
const { createServer } = require('node:http');
const { Readable } = require('node:stream');

const { listen } = require('./loopback.cjs');

/**
 * Serves `files`, which maps `owner/repository` to a folder, or `owner/repository/path` to a path,
 * bytes, or a function that answers the request.
 */
async function serveHub(files) {
  const requests = [];
  const server = createServer((request, response) => {
    const [repository, path] = request.url.slice(1).split('/resolve/main/');
    const name = `${repository}/${path}`;
    const file = files[name] ?? (files[repository] && `${files[repository]}/${path}`);
    const isPath = typeof file === 'string';
    requests.push(name);
    response.setHeader('Access-Control-Allow-Origin', '*');
    response.setHeader('Access-Control-Allow-Headers', '*');
    if (request.method === 'OPTIONS') return response.end();
    if (!file || (isPath && !existsSync(file))) return response.writeHead(404).end();
    if (typeof file === 'function') return file(response);
    response.writeHead(200, { 'Content-Length': isPath ? statSync(file).size : file.length });
    return (isPath ? createReadStream(file) : Readable.from([file])).pipe(response);
  });
  return { ...(await listen(server)), requests };
}

module.exports = { serveHub };
