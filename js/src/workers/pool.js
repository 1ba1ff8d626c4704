// A runtime's workers, as the thread that owns them sees them.
import { RuntimeError } from '../errors.js';

/** @import { Work } from '../launch/work.js' */
/** @import { Platform } from '../runtime.js' */

/**
 * @typedef {{ type: 'load', kernel: number, module: WebAssembly.Module, memory: WebAssembly.Memory, tables: number }
 *   | { type: 'free', kernel: number }
 *   | { type: 'work', work: Work, thread: number }} Request
 * @typedef {{ type: 'loaded', kernel: number } | { type: 'ended' } | { type: 'failed', reason: string }} Reply
 *
 * @typedef {object} Thread
 * @property {(request: Request) => void} post
 * @property {(keepsProcessAlive: boolean) => void} hold
 * @property {() => void} terminate
 */

export class Pool {
  /** Called when a worker has ended a launch's last workgroup. */
  onEnded = () => {};
  /** @type {Thread[]} */
  #threads;
  /** @type {Map<number, { waiting: number, resolve: () => void, reject: (error: Error) => void }>} By kernel. */
  #loads = new Map();
  /** @type {RuntimeError | undefined} */
  #failure;
  #hasWork = false;
  #canBlock;

  /**
   * @param {Platform} platform
   * @param {number} size
   */
  constructor(platform, size) {
    this.#canBlock = platform.canBlock;
    this.#threads = Array.from({ length: size }, () => platform.startWorker((reply) => this.#receive(reply)));
    this.#hold();
  }

  get size() {
    return this.#threads.length;
  }

  /**
   * @param {Request & { type: 'load' }} request
   * @returns {Promise<void>}
   */
  async load(request) {
    if (this.size === 0) return;
    if (this.#failure) throw this.#failure;
    try {
      await new Promise((resolve, reject) => {
        this.#loads.set(request.kernel, { waiting: this.size, resolve: () => resolve(undefined), reject });
        this.#hold();
        this.announce(request);
      });
    } finally {
      this.#loads.delete(request.kernel);
      this.#hold();
    }
  }

  /** @param {Request} request */
  announce(request) {
    for (const thread of this.#threads) thread.post(request);
  }

  /** @param {Work} work */
  post(work) {
    for (const [index, thread] of this.#threads.entries()) {
      if (index < work.groups) thread.post({ type: 'work', work, thread: index + 1 });
    }
  }

  /**
   * Waits while a counter has a value, or where a thread may not block, returns at once.
   * @param {Int32Array} counters
   * @param {number} index
   * @param {number} value
   */
  pause(counters, index, value) {
    if (this.#canBlock) Atomics.wait(counters, index, value);
  }

  /**
   * Idle workers must not keep Node running.
   * @param {boolean} hasWork
   */
  keepAlive(hasWork) {
    this.#hasWork = hasWork;
    this.#hold();
  }

  close() {
    for (const thread of this.#threads.splice(0)) thread.terminate();
    for (const { resolve } of this.#loads.values()) resolve();
  }

  #hold() {
    for (const thread of this.#threads) thread.hold(this.#hasWork || this.#loads.size > 0);
  }

  /** @param {Reply} reply */
  #receive(reply) {
    if (reply.type === 'ended') {
      this.onEnded();
    } else if (reply.type === 'loaded') {
      const load = this.#loads.get(reply.kernel);
      if (load && --load.waiting === 0) load.resolve();
    } else {
      this.#failure = new RuntimeError('worker', `a worker failed: ${reply.reason}`);
      for (const { reject } of this.#loads.values()) reject(this.#failure);
    }
  }
}
