// The modules of one kernel. Where its source is at hand, a block that gets much work gets a module of its own.
import { RuntimeError } from './errors.js';
import { volume } from './launch/shape.js';
import { instantiateNow, readModuleNow } from './module.js';

/** @import { Device } from './device.js' */
/** @import { Program } from './kernel.js' */
/** @import { Shape } from './launch/shape.js' */

/** @typedef {(block: number[]) => Uint8Array} Specializer */

/** Code for any block takes about as long for this many threads as the compiler does. */
const WORTH_COMPILING = 2 ** 21;
const MAX_SPECIALIZED = 8;

let lastId = 0;

export function newProgramId() {
  return ++lastId;
}

export class Programs {
  /** @type {Map<string, Program>} */
  #specialized = new Map();
  /** @type {Map<string, number>} How many threads each block has run on the code for any. */
  #threads = new Map();
  #device;
  #specialize;

  /**
   * @param {Device} device
   * @param {Program} first
   * @param {Specializer | undefined} specialize
   */
  constructor(device, first, specialize) {
    this.first = first;
    this.#device = device;
    this.#specialize = first.description.interface.language === 'cuda' ? specialize : undefined;
  }

  all() {
    return [this.first, ...this.#specialized.values()];
  }

  /** @param {Shape} shape */
  bestFor({ grid, block, blockName: name }) {
    const known = name in this.first.description.variants ? this.first : this.#specialized.get(name);
    if (known || !this.#specialize || this.#specialized.size === MAX_SPECIALIZED) return known ?? this.first;
    const threads = (this.#threads.get(name) ?? 0) + volume(grid) * volume(block);
    this.#threads.set(name, threads);
    if (threads < WORTH_COMPILING) return this.first;
    try {
      this.#specialized.set(name, this.#load(this.#specialize(block)));
    } catch (error) {
      // The launch is valid, so it goes on with the code that it has.
      if (!(error instanceof RuntimeError)) throw error;
      this.#specialize = undefined;
    }
    return this.#specialized.get(name) ?? this.first;
  }

  /** @param {Uint8Array} bytes */
  #load(bytes) {
    const { heap, pool } = this.#device;
    const { module, description } = readModuleNow(bytes, heap.shared);
    const id = newProgramId();
    const tables = heap.allocate(description.tableBytes);
    pool.announce({ type: 'load', kernel: id, module, memory: heap.memory, tables: tables.address });
    const instance = instantiateNow(module, heap.memory, tables.address);
    return { id, description, instance, tables, variables: this.first.variables };
  }
}
