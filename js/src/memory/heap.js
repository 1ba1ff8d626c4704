// The WebAssembly memory, and the allocator that shares it out.
import { messageOf, RuntimeError } from '../errors.js';

export const PAGE_BYTES = 65536;
export const MAX_PAGES = 65536;
/** The compiler's `kLowestAddress`. What lies below stays zero. */
const LOWEST_ADDRESS = 32768;
/** A cache line, so that two threads never write to one through different blocks. */
const ALIGNMENT = 64;
const LONG_SEARCH = 32;

/** @param {number} bytes */
export function aligned(bytes) {
  return Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
}

/** @typedef {{ address: number, bytes: number }} Block */

export class Heap {
  /** @type {Block[]} Sorted by address; no two touch, and none reaches `#end`. */
  #holes = [];
  #end = LOWEST_ADDRESS;
  /** Memory from here on has never been used, so it needs no clearing and takes no room. */
  #untouched = LOWEST_ADDRESS;
  /** No hole below `address` has `room`. It spares each new buffer a search through thousands of smaller holes. */
  #searched = { room: Infinity, address: 0 };
  #maximumPages;

  /**
   * @param {number} initialPages
   * @param {number} maximumPages
   * @param {boolean} shared
   */
  constructor(initialPages, maximumPages, shared) {
    this.#maximumPages = maximumPages;
    this.shared = shared;
    try {
      this.memory = new WebAssembly.Memory({ initial: initialPages, maximum: maximumPages, shared });
    } catch (cause) {
      const message = `cannot reserve the memory (${messageOf(cause)}); try a lower maximumPages`;
      throw new RuntimeError('out-of-memory', message, { cause });
    }
    /** The memory's contents. Growing replaces these two. */
    this.bytes = new Uint8Array(this.memory.buffer);
    this.data = new DataView(this.memory.buffer);
  }

  /**
   * One spare byte follows a block, so that a pointer to its end is not a pointer to the next.
   * @param {number} bytes
   * @param {Uint8Array} [contents] All of them, outside this memory. By default they are zeros.
   * @returns {Block}
   */
  allocate(bytes, contents) {
    const room = aligned(bytes + 1);
    const address = this.#takeHole(room) ?? this.#extend(room);
    if (contents) this.bytes.set(contents, address);
    else this.bytes.fill(0, address, Math.min(address + bytes, this.#untouched));
    this.#untouched = Math.max(this.#untouched, address + room);
    return { address, bytes };
  }

  /** @param {Block} block */
  free(block) {
    const hole = { address: block.address, bytes: aligned(block.bytes + 1) };
    let index = this.#firstHoleAfter(hole.address);
    if (this.#holes.at(index)?.address === hole.address + hole.bytes) {
      hole.bytes += this.#holes.splice(index, 1)[0].bytes;
    }
    const before = index > 0 ? this.#holes[index - 1] : undefined;
    if (before && before.address + before.bytes === hole.address) {
      this.#holes.splice(--index, 1);
      hole.address = before.address;
      hole.bytes += before.bytes;
    }
    if (hole.bytes >= this.#searched.room) this.#searched.address = Math.min(this.#searched.address, hole.address);
    if (hole.address + hole.bytes === this.#end) this.#end = hole.address;
    else this.#holes.splice(index, 0, hole);
  }

  /** @param {number} address */
  #firstHoleAfter(address) {
    let low = 0;
    for (let high = this.#holes.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.#holes[middle].address < address) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** @param {number} room */
  #takeHole(room) {
    const first = room >= this.#searched.room ? this.#firstHoleAfter(this.#searched.address) : 0;
    let index = first;
    while (index < this.#holes.length && this.#holes[index].bytes < room) index++;
    if (index - first > LONG_SEARCH) this.#searched = { room, address: this.#holes[index]?.address ?? this.#end };
    if (index === this.#holes.length) return undefined;
    const { address, bytes } = this.#holes[index];
    if (bytes === room) this.#holes.splice(index, 1);
    else this.#holes[index] = { address: address + room, bytes: bytes - room };
    return address;
  }

  /** @param {number} room */
  #extend(room) {
    // A vector load may reach a little past the last block.
    const pages = Math.ceil((this.#end + room + ALIGNMENT) / PAGE_BYTES);
    if (pages * PAGE_BYTES > this.bytes.length && !this.#growTo(pages)) {
      const limit = pages > this.#maximumPages ? `maximumPages is ${this.#maximumPages}` : 'the engine has no more';
      const advice = 'free() or reset() makes room';
      throw new RuntimeError(
        'out-of-memory',
        `out of memory: ${room} more bytes need ${pages} pages, and ${limit}; ${advice}`,
      );
    }
    this.#end += room;
    return this.#end - room;
  }

  /** @param {number} pages */
  #growTo(pages) {
    const present = this.bytes.length / PAGE_BYTES;
    const ample = Math.min(Math.ceil(present * 1.25), this.#maximumPages);
    return (
      pages <= this.#maximumPages && ((ample > pages && this.#grow(ample - present)) || this.#grow(pages - present))
    );
  }

  /** @param {number} pages */
  #grow(pages) {
    try {
      this.memory.grow(pages);
    } catch {
      return false;
    }
    this.bytes = new Uint8Array(this.memory.buffer);
    this.data = new DataView(this.memory.buffer);
    return true;
  }
}
