// The types that buffers and scalars can have, and how JavaScript's numbers become them.
import { RuntimeError, shown } from '../errors.js';

/** @import { ElementType, ReadArrays } from '../../types/index.js' */

/**
 * @typedef {ReadArrays[ElementType]} TypedArray
 * @typedef {object} Element
 * @property {{ new (buffer: ArrayBufferLike, offset?: number, length?: number): TypedArray }} View
 * @property {number} bytes
 * @property {TypedArray} cell A view of `WORD`.
 * @property {(value: unknown) => number | bigint | undefined} encode Gives nothing for a value that does not fit.
 * @property {(bits: number) => number} [decode] Only where the view shows bits.
 */

/** Where a scalar turns into bytes. */
export const WORD = new Uint8Array(8);

/**
 * @param {Element['View'] & { BYTES_PER_ELEMENT: number }} View
 * @param {boolean} signed
 * @returns {Element}
 */
function integer(View, signed, bits = 8 * View.BYTES_PER_ELEMENT) {
  const end = 2 ** (signed ? bits - 1 : bits);
  const least = signed ? -end : 0;
  const convert = bits === 64 ? BigInt : Number;
  /** @param {unknown} value */
  const encode = (value) => {
    if (typeof value === 'boolean') return convert(value);
    const isWhole = typeof value === 'bigint' || (typeof value === 'number' && Number.isInteger(value));
    return isWhole && value >= least && value < end ? convert(value) : undefined;
  };
  return { View, bytes: View.BYTES_PER_ELEMENT, cell: new View(WORD.buffer), encode };
}

/**
 * @param {Element['View'] & { BYTES_PER_ELEMENT: number }} View
 * @param {number} end The least size that rounds to infinity.
 * @param {(value: number) => number} convert
 * @returns {Element}
 */
function real(View, end = Infinity, convert = Number) {
  /** @param {number} value */
  const overflows = (value) => Math.abs(value) >= end && Number.isFinite(value);
  return {
    View,
    bytes: View.BYTES_PER_ELEMENT,
    cell: new View(WORD.buffer),
    encode: (value) => (typeof value === 'number' && !overflows(value) ? convert(value) : undefined),
  };
}

/** @param {number} value */
function roundToEven(value) {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

/**
 * A 16-bit float.
 * @param {number} fractionBits
 * @returns {Element}
 */
function narrowReal(fractionBits) {
  const one = 2 ** fractionBits;
  const infinity = 0x8000 - one;
  const leastExponent = 2 - 2 ** (14 - fractionBits);
  /** @param {number} value */
  const toBits = (value) => {
    if (Number.isNaN(value)) return infinity + one / 2;
    const size = Math.abs(value);
    // Just under a power of two, log2 may round up to it; so does the value then.
    const exponent = Math.min(Math.max(Math.floor(Math.log2(size)), leastExponent), 2 - leastExponent);
    const bits = (exponent - leastExponent) * one + roundToEven(size * 2 ** (fractionBits - exponent));
    return Math.min(bits, infinity) + (value < 0 || Object.is(value, -0) ? 0x8000 : 0);
  };
  /** @param {number} bits */
  const decode = (bits) => {
    const size = bits & 0x7fff;
    if (size > infinity) return Number.NaN;
    const steps = Math.max((size >> fractionBits) - 1, 0);
    const value = size === infinity ? Infinity : (size - steps * one) * 2 ** (steps + leastExponent - fractionBits);
    return bits === size ? value : -value;
  };
  return { ...real(Uint16Array, (2 - 0.5 / one) * 2 ** (1 - leastExponent), toBits), decode };
}

/** @type {Record<ElementType, Element>} The first of each view is the type that `upload` infers. */
const ELEMENTS = {
  i8: integer(Int8Array, true),
  u8: integer(Uint8Array, false),
  i16: integer(Int16Array, true),
  u16: integer(Uint16Array, false),
  i32: integer(Int32Array, true),
  u32: integer(Uint32Array, false),
  i64: integer(BigInt64Array, true),
  u64: integer(BigUint64Array, false),
  f32: real(Float32Array, 2 ** 128 - 2 ** 103),
  f64: real(Float64Array),
  f16: narrowReal(10),
  bf16: narrowReal(7),
  bool: integer(Uint8Array, false, 1),
  bytes: integer(Uint8Array, false),
};

const NAMES = /** @type {ElementType[]} */ (Object.keys(ELEMENTS));
const BY_NAME = new Map(Object.entries(ELEMENTS));
/** By the name of a typed array's class, which one from a subclass or another realm has too. */
const TYPE_OF_VIEW = new Map([...NAMES].reverse().map((name) => [ELEMENTS[name].View.name, name]));
TYPE_OF_VIEW.set(Uint8ClampedArray.name, 'u8');

/** @param {ElementType} type */
export function elementNamed(type) {
  const element = BY_NAME.get(type);
  if (element) return element;
  throw new RuntimeError('argument', `there is no element type ${shown(type)}; there are: ${NAMES.join(', ')}`);
}

/**
 * The bytes of data that has no element type; otherwise nothing.
 * @param {unknown} data
 */
export function rawBytes(data) {
  if (data instanceof DataView) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return data instanceof ArrayBuffer ? new Uint8Array(data) : undefined;
}

/**
 * @param {unknown} data
 * @returns {data is ArrayLike<unknown>}
 */
export function isList(data) {
  return Array.isArray(data) || (ArrayBuffer.isView(data) && 'length' in data);
}

/**
 * @param {unknown} data
 * @returns {ElementType | undefined}
 */
export function elementTypeOf(data) {
  if (rawBytes(data)) return 'bytes';
  return ArrayBuffer.isView(data) ? TYPE_OF_VIEW.get(Reflect.get(data, Symbol.toStringTag)) : undefined;
}

/**
 * The bytes of `data` as elements of a type. They are copied only if they must be converted.
 * @param {ElementType} type
 * @param {unknown} data
 * @returns {Uint8Array}
 */
export function encodeElements(type, data) {
  const { View, bytes, encode } = elementNamed(type);
  const isVerbatim = (data instanceof View && type !== 'bool') || (type === 'bytes' && ArrayBuffer.isView(data));
  const raw = isVerbatim ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : rawBytes(data);
  if (raw) {
    if (raw.length % bytes === 0) return raw;
    throw new RuntimeError('argument', `${raw.length} bytes are not a whole number of ${type} elements`);
  }
  if (!isList(data)) throw new RuntimeError('argument', `a buffer's data must be an array, not ${shown(data)}`);
  const converted = new View(new ArrayBuffer(data.length * bytes));
  for (let index = 0; index < data.length; index += 1) {
    const value = encode(data[index]);
    if (value === undefined) {
      throw new RuntimeError('argument', `element ${index} is ${shown(data[index])}, which does not fit in ${type}`);
    }
    converted[index] = value;
  }
  return new Uint8Array(converted.buffer);
}
