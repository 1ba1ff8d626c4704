import { Device } from './device.js';
import { checkedCount, checkKeys, checkOption, RuntimeError, shown } from './errors.js';
import { loadKernel } from './kernel.js';
import { DeviceBuffer } from './memory/buffer.js';
import { elementNamed, elementTypeOf, encodeElements } from './memory/elements.js';
import { Heap, MAX_PAGES } from './memory/heap.js';
import { Pool } from './workers/pool.js';

/** @import * as api from '../types/index.js' */
/** @import { Reply, Thread } from './workers/pool.js' */

/**
 * @typedef {object} Platform What differs between Node and a browser.
 * @property {(source: string, options?: api.CompileOptions) => Promise<Uint8Array>} compile
 * @property {typeof api.compile} compileNow
 * @property {(location: string | URL, options?: api.CompileOptions) => Promise<Uint8Array>} read
 * @property {(onReply: (reply: Reply) => void) => Thread} startWorker
 * @property {(text: string) => void} print
 * @property {boolean} canBlock
 */

const DEFAULT_PAGES = 16;
const MAX_WORKERS = 256;

/**
 * Whether a string is a path or URL, and not source.
 * @param {string} text
 */
function isLocation(text) {
  return /^(data:|[^\s{}]+$|[^\n;]+\.(wasm|wgsl|cuh?)$)/i.test(text);
}

/** Each platform's `KernelRuntime` extends this. */
export class Runtime {
  #platform;
  #device;

  /**
   * @param {Platform} platform
   * @param {api.RuntimeOptions} options
   */
  constructor(platform, options) {
    checkKeys(options, ['initialPages', 'maximumPages', 'workers', 'print'], 'the options of a runtime');
    const maximum = checkedCount(options.maximumPages ?? MAX_PAGES, 1, MAX_PAGES, 'maximumPages');
    const initial = checkedCount(options.initialPages ?? Math.min(DEFAULT_PAGES, maximum), 0, maximum, 'initialPages');
    const workers = checkedCount(options.workers ?? 0, 0, MAX_WORKERS, 'workers');
    if (workers > 0 && typeof SharedArrayBuffer === 'undefined') {
      const headers = 'Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp';
      throw new RuntimeError('unsupported', `workers need shared memory; serve the page with ${headers}`);
    }
    const print = options.print ?? platform.print;
    checkOption(typeof print === 'function', 'print', 'a function', print);
    this.#platform = platform;
    const heap = new Heap(initial, maximum, workers > 0);
    this.#device = new Device(heap, new Pool(platform, workers), print);
  }

  get workers() {
    return this.#device.pool.size;
  }

  get memoryBytes() {
    return this.#device.heap.bytes.length;
  }

  /** @type {api.KernelRuntime['load']} */
  async load(from, options) {
    const bytes = await this.#moduleFrom(from, options);
    // Files may change, so only a source that needs none is compiled again.
    if (typeof from !== 'string' || isLocation(from) || options?.includeDirs?.length)
      return loadKernel(this.#device, bytes);
    const kept = structuredClone(options);
    return loadKernel(
      this.#device,
      bytes,
      (block) => this.#platform.compileNow(from, { ...kept, blocks: [block] }).bytes,
    );
  }

  /**
   * @template {api.ElementType} T
   * @param {T} type
   * @param {number} length
   * @returns {DeviceBuffer<T>}
   */
  alloc(type, length) {
    const bytes = elementNamed(type).bytes * checkedCount(length, 0, Number.MAX_SAFE_INTEGER, "a buffer's length");
    return new DeviceBuffer(this.#device.allocate(bytes), type);
  }

  /**
   * @template {api.ElementType} T
   * @param {api.Data | ArrayBufferView} data
   * @param {T} [type]
   * @returns {DeviceBuffer<T>}
   */
  upload(data, type = /** @type {T | undefined} */ (elementTypeOf(data))) {
    if (type === undefined) {
      const message = `upload() takes a typed array, or an array and a type such as 'f32', not ${shown(data)} alone`;
      throw new RuntimeError('argument', message);
    }
    const encoded = encodeElements(type, data);
    // Growing the memory would empty a view of it.
    const contents = encoded.buffer === this.#device.heap.data.buffer ? encoded.slice() : encoded;
    return new DeviceBuffer(this.#device.allocate(contents.length, { contents }), type);
  }

  reset() {
    this.#device.queue.trim();
    // From the top down, each block joins the last hole, and no other hole has to move.
    const buffers = [...this.#device.live].filter(({ isVariable }) => !isVariable);
    for (const allocation of buffers.sort((a, b) => b.address - a.address)) this.#device.free(allocation, 'reset()');
  }

  close() {
    this.#device.queue.finish();
    this.#device.pool.close();
  }

  /**
   * @param {Parameters<api.KernelRuntime['load']>[0]} from
   * @param {api.CompileOptions | undefined} options
   * @returns {Promise<Uint8Array>}
   */
  async #moduleFrom(from, options) {
    if (typeof from === 'string' && !isLocation(from)) return this.#platform.compile(from, options);
    if (typeof from === 'string' || from instanceof URL) return this.#platform.read(from, options);
    checkNoOptions(options);
    if (ArrayBuffer.isView(from) || from instanceof ArrayBuffer) return encodeElements('bytes', from);
    if (from?.bytes instanceof Uint8Array) return from.bytes;
    throw new RuntimeError('argument', `load() takes a module's bytes, a URL or source, not ${shown(from)}`);
  }
}

/**
 * A module has its entry point, overrides and the rest fixed already.
 * @param {api.CompileOptions | undefined} options
 */
export function checkNoOptions(options = {}) {
  const [name] = Object.keys(options);
  if (name) throw new RuntimeError('argument', `'${name}' is fixed when a module is compiled; load() cannot change it`);
}
