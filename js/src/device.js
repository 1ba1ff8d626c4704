// What the kernels and buffers of one runtime share.
import { RuntimeError } from './errors.js';
import { Queue } from './launch/queue.js';

/** @import { Block, Heap } from './memory/heap.js' */
/** @import { Pool } from './workers/pool.js' */

/** @typedef {Block & { device: Device, isVariable: boolean, freedBy: string }} Allocation */

export class Device {
  /** @type {Set<Allocation>} All that a kernel's pointers may lead to. */
  live = new Set();

  /**
   * @param {Heap} heap
   * @param {Pool} pool
   * @param {(text: string) => void} print
   */
  constructor(heap, pool, print) {
    this.heap = heap;
    this.pool = pool;
    this.queue = new Queue(heap, pool, print);
  }

  /**
   * @param {number} bytes
   * @param {{ isVariable?: boolean, contents?: Uint8Array }} [options] Without contents, it holds zeros.
   * @returns {Allocation}
   */
  allocate(bytes, { isVariable = false, contents } = {}) {
    const { address } = this.heap.allocate(bytes, contents);
    const allocation = { address, bytes, device: this, isVariable, freedBy: '' };
    this.live.add(allocation);
    return allocation;
  }

  /**
   * @param {Allocation} allocation
   * @param {string} caller
   */
  free(allocation, caller) {
    this.queue.finish(allocation);
    if (!this.live.delete(allocation)) return;
    allocation.freedBy = caller;
    this.heap.free(allocation);
  }

  /**
   * @param {Allocation} allocation
   * @param {string} subject
   */
  checkUsable(allocation, subject) {
    if (allocation.device !== this) {
      throw new RuntimeError('wrong-runtime', `${subject} belongs to another runtime; upload its contents to this one`);
    }
    if (allocation.freedBy) throw new RuntimeError('freed', `${subject} was freed by ${allocation.freedBy}`);
  }
}
