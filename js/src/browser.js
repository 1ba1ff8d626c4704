// The package in a browser, with or without a bundler.
import { download } from './download.js';
import { RuntimeError } from './errors.js';
import { checkNoOptions, Runtime } from './runtime.js';

/** @import * as api from '../types/index.js' */
/** @import { Platform } from './runtime.js' */

export { RuntimeError };

/** @type {typeof api.compile} */
export function compile() {
  const advice = "run 'lanewise compile FILE --target wasm -o kernel.wasm' and load that file";
  throw new RuntimeError('unsupported', `a browser cannot compile source; ${advice}`);
}

/** @type {Platform} */
const BROWSER = {
  compile: async (source) => compile(source).bytes,
  compileNow: compile,
  read(location, options) {
    checkNoOptions(options);
    return download(location);
  },
  startWorker(onReply) {
    const worker = new Worker(new URL('./workers/browser-worker.js', import.meta.url), { type: 'module' });
    worker.onmessage = ({ data }) => onReply(data);
    worker.onerror = ({ message }) => onReply({ type: 'failed', reason: message ?? 'its script did not load' });
    return { post: (request) => worker.postMessage(request), hold() {}, terminate: () => worker.terminate() };
  },
  print: (text) => console.log('%s', text.replace(/\n$/, '')),
  canBlock: false,
};

/** @implements {api.KernelRuntime} */
export class KernelRuntime extends Runtime {
  /** @param {api.RuntimeOptions} options */
  constructor(options = {}) {
    super(BROWSER, options);
  }
}
