// Compiles fluid.cu and serves the page on localhost: node examples/web/serve.js [PORT]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const HERE = fileURLToPath(new URL('.', import.meta.url));
/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  '.css': 'text/css',
  '.cu': 'text/plain; charset=utf-8',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.wasm': 'application/wasm',
};
/** A browser gives shared memory, and so workers, only to a page that has these. */
const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

/**
 * The files below a folder, by the path that they are served at.
 * @param {string} folder
 * @param {string} prefix
 * @returns {[string, Buffer][]}
 */
function filesIn(folder, prefix) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const [path, served] = [join(folder, entry.name), `${prefix}/${entry.name}`];
    if (entry.isDirectory()) return filesIn(path, served);
    return extname(path) in MEDIA_TYPES ? [[served, readFileSync(path)]] : [];
  });
}

function compileKernels() {
  const folder = mkdtempSync(join(tmpdir(), 'lanewise-web-'));
  try {
    execFileSync('lanewise', ['compile', join(HERE, 'fluid.cu'), '--target', 'wasm', '-o', join(folder, 'fluid.wasm')]);
    return filesIn(folder, '/kernels');
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const files = new Map([...filesIn(HERE, ''), ...filesIn(join(HERE, '../../js/src'), '/lanewise'), ...compileKernels()]);

const server = createServer((request, response) => {
  const path = (request.url ?? '').replace(/\?.*/, '').replace(/^\/$/, '/index.html');
  const file = files.get(path);
  response.writeHead(file ? 200 : 404, {
    ...ISOLATION,
    'Content-Type': file ? MEDIA_TYPES[extname(path)] : 'text/plain',
  });
  response.end(file ?? 'Not found\n');
});
server.on('error', (error) => {
  console.error(`${error.message}\nGive another port, or 0 for any that is free.`);
  process.exitCode = 1;
});
server.listen(Number(process.argv[2] ?? 8080), '127.0.0.1', () => {
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  console.log(`Open http://localhost:${port}/`);
});
