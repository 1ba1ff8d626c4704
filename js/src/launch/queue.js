// Runs launches in order. A caller that needs a queued launch's result joins in its work, so none waits for a message.
import { aligned } from '../memory/heap.js';
import { FRAME, PRINT_HEADER_BYTES, putSlot } from './abi.js';
import { faultOf, resultOf } from './outcome.js';
import { takePrinted } from './printf.js';
import { COUNTER_BYTES, ENDED, joinWork, TRAPPED, unitsOf } from './work.js';

/** @import { Scalar } from '../../types/index.js' */
/** @import { Allocation } from '../device.js' */
/** @import { Block, Heap } from '../memory/heap.js' */
/** @import { Pool } from '../workers/pool.js' */
/** @import { Launch } from './bind.js' */
/** @import { Work } from './work.js' */

/** @typedef {{ launch: Launch, work?: Work, resolve: () => void, reject: (error: unknown) => void }} Job */

const PRINT_BYTES = 2 ** 20;
/** Room for the alignment of the kernel's stack frame, and for the routines that it calls. */
const STACK_SLACK = 256;
/** A launch that ends this soon is not worth waking workers for. */
const SOLO_MILLISECONDS = 0.1;

export class Queue {
  /** @type {Job[]} Only the first has started. */
  #jobs = [];
  /** @type {Block | undefined} */
  #workspace;
  /** @type {Block | undefined} */
  #printBuffer;
  /** @type {string[]} */
  #printed = [];
  #ownCounters = new Int32Array(new ArrayBuffer(COUNTER_BYTES));
  #heap;
  #pool;
  #print;

  /**
   * @param {Heap} heap
   * @param {Pool} pool
   * @param {(text: string) => void} print
   */
  constructor(heap, pool, print) {
    this.#heap = heap;
    this.#pool = pool;
    this.#print = print;
    pool.onEnded = () => {
      const work = this.#jobs[0]?.work;
      if (work && Atomics.load(work.counters, ENDED) === unitsOf(work)) this.#settleFirst();
    };
  }

  /**
   * Runs a launch now, after those that are queued.
   * @param {Launch} launch
   * @returns {Scalar | undefined}
   */
  run(launch) {
    try {
      this.finish();
      const work = this.#start(launch);
      const isShared = work.threads > 1;
      const deadline = isShared ? performance.now() + SOLO_MILLISECONDS : Infinity;
      if (!joinWork(work, launch.program.instance, 0, deadline) && isShared) {
        this.#pool.post(work);
        this.#help(launch, work);
      }
      return this.#end(launch, work);
    } finally {
      this.#heap.free(launch.frame);
      this.#flush();
    }
  }

  /**
   * @param {Launch} launch
   * @param {AbortSignal | undefined} signal
   * @returns {Promise<void>}
   */
  async submit(launch, signal) {
    if (this.#pool.size === 0 || launch.groups === 0) return void this.run(launch);
    const cancel = () => {
      if (this.#jobs.some((job) => job.launch === launch)) this.#heap.bytes[launch.frame.address + FRAME.cancelled] = 1;
    };
    signal?.addEventListener('abort', cancel);
    try {
      await new Promise((resolve, reject) => {
        if (this.#jobs.push({ launch, resolve: () => resolve(undefined), reject }) === 1) this.#startFirst();
      });
    } finally {
      signal?.removeEventListener('abort', cancel);
      this.#flush();
    }
    signal?.throwIfAborted();
  }

  /**
   * Ends every queued launch, or those up to the last that uses an allocation.
   * @param {Allocation} [allocation]
   */
  finish(allocation) {
    if (this.#jobs.length === 0) return;
    /** @param {Job} job */
    const isAwaited = ({ launch }) => !allocation || !launch.uses || launch.uses.includes(allocation);
    while (this.#jobs.some(isAwaited)) {
      const [{ launch, work }] = this.#jobs;
      this.#help(launch, /** @type {Work} */ (work));
      this.#settleFirst();
    }
  }

  /** Gives back the memory that is kept from launch to launch. */
  trim() {
    this.finish();
    for (const block of [this.#workspace, this.#printBuffer]) if (block) this.#heap.free(block);
    this.#workspace = this.#printBuffer = undefined;
  }

  /**
   * @param {Launch} launch
   * @param {Work} work
   */
  #help(launch, work) {
    joinWork(work, launch.program.instance, 0);
    for (let ended = 0; ended !== unitsOf(work); ended = Atomics.load(work.counters, ENDED)) {
      this.#pool.pause(work.counters, ENDED, ended);
    }
  }

  #startFirst() {
    while (this.#jobs.length > 0 && !this.#jobs[0].work) {
      const [job] = this.#jobs;
      try {
        job.work = this.#start(job.launch, true);
        this.#pool.post(job.work);
      } catch (error) {
        this.#jobs.shift();
        this.#heap.free(job.launch.frame);
        job.reject(error);
      }
    }
    this.#pool.keepAlive(this.#jobs.length > 0);
  }

  #settleFirst() {
    const { launch, work, resolve, reject } = /** @type {Job} */ (this.#jobs.shift());
    try {
      this.#end(launch, /** @type {Work} */ (work));
      resolve();
    } catch (error) {
      reject(error);
    }
    this.#heap.free(launch.frame);
    this.#startFirst();
  }

  /**
   * @param {Launch} launch
   * @returns {Work}
   */
  #start({ program, frame, variant, groups, scratchBytes, updates }, isQueued = false) {
    const { layout, stackBytes: frameBytes } = program.description;
    const threads = groups > 1 || isQueued ? this.#pool.size + 1 : 1;
    const stackBytes = aligned(frameBytes + STACK_SLACK);
    const threadBytes = stackBytes + aligned(scratchBytes);
    const workspace = this.#reserveWorkspace(threads * threadBytes);
    if (layout.printBuffer !== null) {
      this.#printBuffer ??= this.#heap.allocate(PRINT_HEADER_BYTES + PRINT_BYTES);
      const { address, bytes } = this.#printBuffer;
      putSlot(this.#heap.data, frame.address + FRAME.size + layout.printBuffer, address, bytes);
    }
    for (const { address, bytes } of updates) this.#heap.bytes.set(bytes, address);
    // A worker that comes late must find its own launch ended, so shared counters are never used again.
    const counters = threads > 1 ? new Int32Array(new SharedArrayBuffer(COUNTER_BYTES)) : this.#ownCounters.fill(0);
    const { id: kernel } = program;
    return { kernel, variant, frame: frame.address, groups, workspace, stackBytes, threadBytes, threads, counters };
  }

  /** @param {number} bytes */
  #reserveWorkspace(bytes) {
    if (this.#workspace && this.#workspace.bytes < bytes) {
      this.#heap.free(this.#workspace);
      this.#workspace = undefined;
    }
    this.#workspace ??= this.#heap.allocate(bytes);
    return this.#workspace.address;
  }

  /**
   * @param {Launch} launch
   * @param {Work} work
   */
  #end({ program: { description }, frame }, work) {
    if (description.layout.printBuffer !== null && this.#printBuffer) {
      this.#printed.push(takePrinted(this.#heap.data, this.#printBuffer, description.formats));
    }
    const fault = faultOf(description, this.#heap.data, frame.address, work.counters[TRAPPED] !== 0);
    if (fault) throw fault;
    return resultOf(description, this.#heap.data, frame.address);
  }

  /** The user's function runs only while the queue is in order, since it may use the runtime. */
  #flush() {
    if (this.#printed.length === 0) return;
    const text = this.#printed.splice(0).join('');
    if (text) this.#print(text);
  }
}
