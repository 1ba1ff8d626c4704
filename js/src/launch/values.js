// Lays out JavaScript values as a kernel's types.
import { checkKeys, RuntimeError, shown } from '../errors.js';
import { DeviceBuffer } from '../memory/buffer.js';
import { elementNamed, isList, rawBytes, WORD } from '../memory/elements.js';

/** @import { ElementType, Type } from '../../types/index.js' */

/** @typedef {Type & { kind: 'scalar' }} ScalarType */

const COMPONENTS = ['x', 'y', 'z', 'w'];

/** @param {ScalarType} type */
export function elementTypeFor({ scalar }) {
  return scalar === 'pointer' ? 'u64' : scalar;
}

/**
 * The types of the scalars in a type; `bytes` stands for a part that has none.
 * @param {Type} type
 * @returns {ElementType[]}
 */
export function elementTypesIn(type) {
  if (type.kind === 'scalar') return [elementTypeFor(type)];
  if (type.kind === 'array') return elementTypesIn(type.element);
  return type.kind === 'opaque' ? ['bytes'] : [...new Set(type.members.flatMap((part) => elementTypesIn(part.type)))];
}

/**
 * @param {Type} type
 * @returns {Generator<{ name: string, offset: number, type: Type }>}
 */
function* partsOf(type) {
  if (type.kind === 'struct') yield* type.members;
  if (type.kind !== 'array') return;
  for (let index = 0; index < type.count; index += 1) {
    yield { name: COMPONENTS[index], offset: index * type.stride, type: type.element };
  }
}

/**
 * @param {Type} type
 * @param {number} offset
 * @returns {Generator<{ offset: number, type: Type }>}
 */
function* scalarsOf(type, offset = 0) {
  if (type.kind === 'scalar') yield { offset, type };
  for (const part of partsOf(type)) yield* scalarsOf(part.type, offset + part.offset);
}

/** Writes one argument. Members that it leaves out keep the bytes that they had. */
export class ValueWriter {
  /**
   * @param {Uint8Array} bytes
   * @param {string} entry The kernel's name.
   * @param {(buffer: DeviceBuffer<ElementType>, subject: string) => number} addressOf
   * @param {boolean} allowsShortLists
   */
  constructor(bytes, entry, addressOf, allowsShortLists) {
    this.bytes = bytes;
    this.entry = entry;
    this.addressOf = addressOf;
    this.allowsShortLists = allowsShortLists;
    /** @type {[number, number][]} The ranges of bytes that were written. */
    this.written = [];
  }

  /**
   * @param {Type} type
   * @param {number} offset
   * @param {unknown} value
   * @param {string} path
   */
  write(type, offset, value, path) {
    if (type.kind === 'scalar') return this.#writeScalar(type, offset, value, path);
    const raw = rawBytes(value);
    if (raw?.length === type.size) return this.#put(offset, raw);
    if (raw || type.kind === 'opaque') this.#refuse(path, `an ArrayBuffer of ${type.size} bytes`, value);
    if (isList(value)) return this.#writeList(type, offset, value, path);
    const hasNames = type.kind === 'struct' || type.count <= COMPONENTS.length;
    if (!hasNames || typeof value !== 'object' || value === null || value instanceof DeviceBuffer) {
      this.#refuse(path, `${type.name}, as ${hasNames ? 'an object or ' : ''}a list`, value);
    }
    const parts = [...partsOf(type)];
    const names = parts.map((part) => part.name);
    checkKeys(value, names, this.#subject(path));
    for (const part of parts.filter(({ name }) => name in value)) {
      this.write(part.type, offset + part.offset, Reflect.get(value, part.name), `${path}.${part.name}`);
    }
  }

  /**
   * A list of numbers fills the scalars in order, and any other list fills the parts.
   * @param {Type} type
   * @param {number} offset
   * @param {ArrayLike<unknown>} list
   * @param {string} path
   */
  #writeList(type, offset, list, path) {
    const isFlat = !Array.isArray(list) || list.every((item) => typeof item !== 'object');
    const places = [...(isFlat ? scalarsOf(type) : partsOf(type))];
    if (list.length > places.length || (list.length < places.length && !this.allowsShortLists)) {
      const message = `${this.#subject(path)} is ${type.name} and takes ${places.length} values, not ${list.length}`;
      throw new RuntimeError('argument', message);
    }
    for (let index = 0; index < list.length; index += 1) {
      this.write(places[index].type, offset + places[index].offset, list[index], `${path}[${index}]`);
    }
  }

  /**
   * @param {ScalarType} type
   * @param {number} offset
   * @param {unknown} value
   * @param {string} path
   */
  #writeScalar(type, offset, value, path) {
    const { cell, bytes, encode } = elementNamed(elementTypeFor(type));
    const isPointer = type.scalar === 'pointer';
    const isBuffer = isPointer && value instanceof DeviceBuffer;
    const encoded = encode(isBuffer ? this.addressOf(value, this.#subject(path)) : isPointer ? (value ?? 0) : value);
    if (encoded === undefined)
      this.#refuse(path, isPointer ? 'a buffer' : `a number that fits in ${type.scalar}`, value);
    cell[0] = encoded;
    this.#put(offset, WORD, bytes);
  }

  /**
   * @param {number} offset
   * @param {Uint8Array} bytes
   */
  #put(offset, bytes, count = bytes.length) {
    if (bytes === WORD) for (let index = 0; index < count; index += 1) this.bytes[offset + index] = WORD[index];
    else this.bytes.set(bytes, offset);
    const last = this.written.at(-1);
    if (last?.[1] === offset) last[1] += count;
    else this.written.push([offset, offset + count]);
  }

  /** @param {string} path */
  #subject(path) {
    return `argument '${path}' of kernel '${this.entry}'`;
  }

  /**
   * @param {string} path
   * @param {string} wanted
   * @param {unknown} value
   * @returns {never}
   */
  #refuse(path, wanted, value) {
    throw new RuntimeError('argument', `${this.#subject(path)} takes ${wanted}, not ${shown(value)}`);
  }
}
