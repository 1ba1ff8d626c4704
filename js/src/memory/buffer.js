import { checkedCount, RuntimeError, shown } from '../errors.js';
import { elementNamed, elementTypeOf, encodeElements, isList } from './elements.js';

/** @import * as api from '../../types/index.js' */
/** @import { Allocation } from '../device.js' */

/** @type {(buffer: DeviceBuffer<api.ElementType>) => { allocation: Allocation, address: number }} */
export let placeOf;

/**
 * @template {api.ElementType} T
 * @implements {api.DeviceBuffer<T>}
 */
export class DeviceBuffer {
  #allocation;
  #address;
  #type;
  #byteLength;

  static {
    placeOf = (buffer) => ({ allocation: buffer.#allocation, address: buffer.#address });
  }

  /**
   * @param {Allocation} allocation
   * @param {T} type
   */
  constructor(allocation, type, address = allocation.address, byteLength = allocation.bytes) {
    this.#allocation = allocation;
    this.#address = address;
    this.#type = type;
    this.#byteLength = byteLength;
  }

  get type() {
    return this.#type;
  }

  get length() {
    return this.#byteLength / elementNamed(this.#type).bytes;
  }

  get byteLength() {
    return this.#byteLength;
  }

  get address() {
    return BigInt(this.#address);
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    return `DeviceBuffer(${this.length} ${this.#type})`;
  }

  view() {
    const { View } = elementNamed(this.#type);
    return /** @type {api.ViewOf<T>} */ (new View(this.#settledBytes().buffer, this.#address, this.length));
  }

  /** @param {api.ReadArrays[T]} [into] */
  read(into) {
    const { decode } = elementNamed(this.#type);
    const view = this.view();
    const values = decode ? Float32Array.from(/** @type {Uint16Array} */ (view), decode) : view;
    if (into === undefined) return /** @type {api.ReadArrays[T]} */ (decode ? values : view.slice());
    if (!isList(into) || elementTypeOf(into) !== elementTypeOf(values) || into.length !== values.length) {
      const given = isList(into) ? `${shown(into)} of ${into.length}` : shown(into);
      throw new RuntimeError('argument', `read() fills a ${values.constructor.name} of ${values.length}, not ${given}`);
    }
    into.set(/** @type {never} */ (values));
    return into;
  }

  /** @param {api.Data} data */
  write(data, offset = 0) {
    const size = elementNamed(this.#type).bytes;
    const start = checkedCount(offset, 0, this.length, 'the offset of a write') * size;
    // Queued launches may write the memory that `data` views.
    if (ArrayBuffer.isView(data) && !(data.buffer instanceof ArrayBuffer)) this.#allocation.device.queue.finish();
    const bytes = encodeElements(this.#type, data);
    if (start + bytes.length > this.#byteLength) {
      const message = `cannot write ${bytes.length / size} elements at ${offset} in a buffer of ${this.length}`;
      throw new RuntimeError('argument', message);
    }
    this.#settledBytes().set(bytes, this.#address + start);
  }

  /** @param {number} start */
  subarray(start, end = this.length) {
    checkedCount(start, 0, this.length, 'the start of a subarray');
    checkedCount(end, start, this.length, 'the end of a subarray');
    const size = elementNamed(this.#type).bytes;
    return new DeviceBuffer(this.#allocation, this.#type, this.#address + start * size, (end - start) * size);
  }

  /**
   * @template {api.ElementType} U
   * @param {U} type
   * @returns {DeviceBuffer<U>}
   */
  as(type) {
    const size = elementNamed(type).bytes;
    if (this.#address % size !== 0 || this.#byteLength % size !== 0) {
      throw new RuntimeError(
        'argument',
        `to be seen as ${type}, a buffer must start and end at multiples of ${size} bytes`,
      );
    }
    return new DeviceBuffer(this.#allocation, type, this.#address, this.#byteLength);
  }

  free() {
    if (this.#allocation.isVariable) throw new RuntimeError('argument', 'a variable is freed with its kernel');
    this.#allocation.device.free(this.#allocation, 'free()');
  }

  /** The whole memory, once no launch is using this buffer. */
  #settledBytes() {
    const { device } = this.#allocation;
    device.checkUsable(this.#allocation, 'this buffer');
    device.queue.finish(this.#allocation);
    return device.heap.bytes;
  }
}
