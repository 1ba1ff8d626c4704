// The modules that `lanewise compile --target wasm` writes.
import { messageOf, RuntimeError } from './errors.js';

/** @import { KernelInterface } from '../types/index.js' */

/**
 * @typedef {{ kind: 'range' | 'alignment' | 'division' | 'assertion' | 'trap', file: string, line: number,
 *   detail: string }} Site
 * @typedef {{ scratchBytes: number, scratchBytesPerThread: number }} Variant
 * @typedef {{ slots: number[], result: number | null, liveBuffers: number | null, printBuffer: number | null,
 *   size: number }} Layout
 *
 * @typedef {object} Description The custom section.
 * @property {number} version
 * @property {KernelInterface} interface
 * @property {Layout} layout
 * @property {Site[]} sites
 * @property {string[]} formats
 * @property {Record<string, Variant>} variants 'any', and those for one block, such as '16x16x1'.
 * @property {number} stackBytes
 * @property {number} tableBytes
 *
 * @typedef {(launch: number, first: bigint, end: bigint, scratch: number) => void} Entry
 * @typedef {{ entries: Record<string, Entry>, stack: WebAssembly.Global }} Instance
 */

/** The compiler's `kModuleVersion`. */
const VERSION = 1;
const HEADER_BYTES = 8;
const IMPORT_SECTION = 2;
/** The count of imports, the two names and the kind come before the memory's flags. */
const MEMORY_FLAGS_OFFSET = '#.env.memory#'.length;
const SHARED_FLAG = 2;

/**
 * A module's import must say whether the memory is shared, so this says so in a copy.
 * @param {Uint8Array} original
 */
function withSharedMemory(original) {
  const bytes = new Uint8Array(original);
  for (let at = HEADER_BYTES; at < bytes.length; ) {
    const id = bytes[at++];
    let size = 0;
    let scale = 1;
    do {
      size += (bytes[at] & 0x7f) * scale;
      scale *= 128;
    } while (bytes[at++] & 0x80);
    if (id === IMPORT_SECTION) bytes[at + MEMORY_FLAGS_OFFSET] |= SHARED_FLAG;
    at += size;
  }
  return bytes;
}

/** @param {unknown} cause */
function notAModule(cause) {
  const message = `these bytes are not a module from 'lanewise compile --target wasm': ${messageOf(cause)}`;
  const advice = 'source is loaded from a string, or from a .cu or .wgsl path';
  return new RuntimeError('file', `${message}; ${advice}`, { cause });
}

/**
 * @param {WebAssembly.Module} module
 * @returns {Description}
 */
function descriptionOf(module) {
  const [section] = WebAssembly.Module.customSections(module, 'lanewise');
  if (!section) throw notAModule("it has no 'lanewise' section");
  let description;
  try {
    description = JSON.parse(new TextDecoder().decode(section));
  } catch (cause) {
    throw notAModule(cause);
  }
  if (description?.version === VERSION) return description;
  const message = `the module has version ${description?.version} and this package reads ${VERSION}; compile it again`;
  throw new RuntimeError('file', message);
}

/** @type {(bytes: Uint8Array, shared: boolean) => BufferSource} */
const fitted = (bytes, shared) => /** @type {BufferSource} */ (shared ? withSharedMemory(bytes) : bytes);

/**
 * @param {Uint8Array} bytes
 * @param {boolean} shared
 */
export async function readModule(bytes, shared) {
  const module = await WebAssembly.compile(fitted(bytes, shared)).catch((cause) => {
    throw notAModule(cause);
  });
  return { module, description: descriptionOf(module) };
}

/**
 * A page's main thread may not use this or `instantiateNow`.
 * @param {Uint8Array} bytes
 * @param {boolean} shared
 */
export function readModuleNow(bytes, shared) {
  const module = new WebAssembly.Module(fitted(bytes, shared));
  return { module, description: descriptionOf(module) };
}

/**
 * @param {WebAssembly.Memory} memory
 * @param {number} tables The address for the module's constants.
 */
function environment(memory, tables) {
  return { memory, __stack_pointer: new WebAssembly.Global({ value: 'i32', mutable: true }), __memory_base: tables };
}

/**
 * Each thread needs an instance of its own.
 * @type {(module: WebAssembly.Module, memory: WebAssembly.Memory, tables: number) => Promise<Instance>}
 */
export async function instantiate(module, memory, tables) {
  const env = environment(memory, tables);
  const { exports } = await WebAssembly.instantiate(module, { env });
  return { entries: /** @type {Instance['entries']} */ (exports), stack: env.__stack_pointer };
}

/** @type {(module: WebAssembly.Module, memory: WebAssembly.Memory, tables: number) => Instance} */
export function instantiateNow(module, memory, tables) {
  const env = environment(memory, tables);
  const { exports } = new WebAssembly.Instance(module, { env });
  return { entries: /** @type {Instance['entries']} */ (exports), stack: env.__stack_pointer };
}
