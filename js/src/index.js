// The package in Node.
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { compile, compileFile, compileSource } from './compile.js';
import { download } from './download.js';
import { messageOf, RuntimeError } from './errors.js';
import { checkNoOptions, Runtime } from './runtime.js';

/** @import * as api from '../types/index.js' */
/** @import { Platform } from './runtime.js' */

export { compile, RuntimeError };

/** @type {Platform} */
const NODE = {
  compile: compileSource,
  compileNow: compile,
  async read(location, options) {
    const text = String(location);
    const path = text.startsWith('file:') ? fileURLToPath(text) : text;
    const isRemote = /^(https?|data|blob):/.test(path);
    if (!isRemote && /\.(wgsl|cuh?)$/i.test(path)) return compileFile(path, options);
    checkNoOptions(options);
    if (isRemote) return download(path);
    return readFile(path).catch((cause) => {
      throw new RuntimeError('file', `cannot read ${path}: ${messageOf(cause)}`, { cause });
    });
  },
  startWorker(onReply) {
    // The program's own flags, such as --input-type, are not all valid for a worker.
    const worker = new Worker(new URL('./workers/node-worker.js', import.meta.url), { execArgv: [] });
    worker.on('message', onReply);
    worker.on('error', (error) => onReply({ type: 'failed', reason: messageOf(error) }));
    return {
      post: (request) => worker.postMessage(request),
      hold: (keepsProcessAlive) => (keepsProcessAlive ? worker.ref() : worker.unref()),
      terminate: () => worker.terminate(),
    };
  },
  print: (text) => process.stdout.write(text),
  canBlock: true,
};

/** @implements {api.KernelRuntime} */
export class KernelRuntime extends Runtime {
  /** @param {api.RuntimeOptions} options */
  constructor(options = {}) {
    super(NODE, options);
  }

  /** @type {api.KernelRuntime['load']} */
  async load(from, options) {
    // With nothing but WebAssembly's compiler pending, Node blocks until V8's threads are idle. If one of those is
    // waiting for this thread to collect garbage, that is for ever. A timer keeps the event loop turning instead.
    const timer = setInterval(() => {}, 1000);
    try {
      return await super.load(from, options);
    } finally {
      clearInterval(timer);
    }
  }
}
