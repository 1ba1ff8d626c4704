// Checks a launch's arguments, and writes the frame that the kernel reads them from.
import { checkKeys, RuntimeError, shown } from '../errors.js';
import { DeviceBuffer, placeOf } from '../memory/buffer.js';
import { aligned } from '../memory/heap.js';
import { FRAME, HEADER, putSlot, SLOT } from './abi.js';
import { volume } from './shape.js';
import { signatureOf } from './signature.js';
import { ValueWriter } from './values.js';

/** @import { ElementType, KernelInterface, LaunchOptions, Parameter } from '../../types/index.js' */
/** @import { Allocation, Device } from '../device.js' */
/** @import { Program } from '../kernel.js' */
/** @import { Block } from '../memory/heap.js' */
/** @import { Shape } from './shape.js' */
/** @import { Signature, Slot } from './signature.js' */

/**
 * @typedef {object} Launch
 * @property {Program} program
 * @property {Block} frame
 * @property {string} variant
 * @property {number} groups
 * @property {number} scratchBytes
 * @property {Allocation[] | undefined} uses Nothing for a kernel that may reach any buffer.
 * @property {{ address: number, bytes: Uint8Array }[]} updates What to write to variables when its turn comes.
 *
 * @typedef {{ parameter: Parameter, allocation: Allocation, address: number, bytes: number }} Use
 */

/**
 * The value for each parameter.
 * @param {KernelInterface} kernel
 * @param {Signature} signature
 * @param {LaunchOptions} options
 * @param {unknown[]} args
 */
function match({ entry, language, parameters }, signature, options, args) {
  // Variables come last.
  if (options.uniforms === undefined && options.constants === undefined && args.length === signature.placed)
    return args;
  const { uniforms = {}, constants = {} } = options;
  checkKeys(uniforms, signature.uniformNames, `the uniforms of kernel '${entry}'`);
  if (language === 'wgsl' && Object.keys(constants ?? {}).length > 0) {
    throw new RuntimeError(
      'argument',
      "WGSL's overrides are fixed when it is compiled; give them to load() as overrides",
    );
  }
  checkKeys(constants, signature.variableNames, `the constants of kernel '${entry}'`);
  const placed = parameters.filter(({ kind, name }) => kind !== 'variable' && !Object.hasOwn(uniforms, name));
  if (placed.length !== args.length) {
    const list = placed.map(({ name, type }) => `${name}: ${type.name}`).join(', ');
    const count = `${placed.length} argument${placed.length === 1 ? '' : 's'}`;
    throw new RuntimeError('argument', `kernel '${entry}' takes ${count} (${list}), but was given ${args.length}`);
  }
  let next = 0;
  return parameters.map(({ kind, name }) => {
    const given = kind === 'variable' ? constants : uniforms;
    if (Object.hasOwn(given, name)) return given[name];
    return kind === 'variable' ? undefined : args[next++];
  });
}

/**
 * @param {Slot} slot
 * @param {unknown} buffer
 * @returns {asserts buffer is DeviceBuffer<ElementType>}
 */
function checkBuffer({ parameter: { type, alignment }, subject, wanted, accepted }, buffer) {
  if (!(buffer instanceof DeviceBuffer)) {
    throw new RuntimeError('argument', `${wanted}, not ${shown(buffer)}; upload() makes one`);
  }
  if (accepted && !accepted.includes(buffer.type)) {
    throw new RuntimeError('argument', `${wanted}, not of ${buffer.type}; as() views its bytes as another type`);
  }
  if (buffer.byteLength < type.size) {
    throw new RuntimeError(
      'argument',
      `${subject} has ${buffer.byteLength} bytes, but ${type.name} needs ${type.size}`,
    );
  }
  if (buffer.byteLength > 0 && placeOf(buffer).address % alignment !== 0) {
    throw new RuntimeError('argument', `${subject} is misaligned: it must start at a multiple of ${alignment} bytes`);
  }
}

/**
 * Whether no buffer that the kernel writes overlaps another.
 * @param {KernelInterface} kernel
 * @param {Use[]} uses
 */
function areDistinct({ entry, language }, uses) {
  for (const a of uses) {
    for (const b of uses) {
      if (b === a) break;
      const overlap = Math.max(a.address, b.address) < Math.min(a.address + a.bytes, b.address + b.bytes);
      if (!overlap || !(a.parameter.written || b.parameter.written)) continue;
      if (language === 'cuda') return false;
      const pair = `arguments '${b.parameter.name}' and '${a.parameter.name}' of kernel '${entry}'`;
      throw new RuntimeError('argument', `${pair} overlap and one is written, which WGSL forbids; pass a copy`);
    }
  }
  return true;
}

class Binder {
  /** @type {Use[]} */
  uses = [];
  /** @type {Launch['updates']} */
  updates = [];

  /**
   * @param {Device} device
   * @param {Program} program
   * @param {Signature} signature
   */
  constructor(device, program, { uniformBytes }) {
    this.device = device;
    this.program = program;
    const { layout, interface: kernel } = program.description;
    this.entry = kernel.entry;
    this.tableBytes = layout.liveBuffers === null ? 0 : device.live.size * SLOT.size;
    const fixedBytes = aligned(FRAME.size + layout.size);
    this.frame = device.heap.allocate(fixedBytes + uniformBytes + this.tableBytes);
    this.arguments = this.frame.address + FRAME.size;
    /** Where the next uniform goes. */
    this.spare = this.frame.address + fixedBytes;
  }

  /**
   * @param {Slot} slot
   * @param {unknown} value
   */
  bind(slot, value) {
    const { heap } = this.device;
    const { parameter, offset } = slot;
    const { kind, name, type } = parameter;
    if (kind === 'value') {
      this.#encode(parameter, value, heap.bytes, this.arguments + offset);
    } else if (kind === 'variable') {
      const variable = /** @type {DeviceBuffer<ElementType>} */ (this.program.variables.get(name));
      if (value !== undefined) this.#update(parameter, value, placeOf(variable).address);
      this.#bindBuffer(slot, variable);
    } else if (kind === 'uniform' && !(value instanceof DeviceBuffer)) {
      this.#encode(parameter, value, heap.bytes, this.spare);
      putSlot(heap.data, this.arguments + offset, this.spare, type.size);
      this.spare += aligned(type.size);
    } else if (value !== null || type.size !== 0) {
      this.#bindBuffer(slot, value);
    }
  }

  /** @param {Shape} shape */
  bindLaunch({ grid, block, shared }) {
    const { data } = this.device.heap;
    const { address } = this.frame;
    const { layout } = this.program.description;
    data.setUint32(address + FRAME.arguments, this.arguments, true);
    data.setUint32(address + FRAME.cancel, address + FRAME.cancelled, true);
    for (let axis = 0; axis < 3; axis += 1) {
      data.setUint32(address + FRAME.grid + 4 * axis, grid[axis], true);
      data.setUint32(address + FRAME.block + 4 * axis, block[axis], true);
    }
    data.setUint32(this.arguments + HEADER.faultRecord, address + FRAME.fault, true);
    data.setUint32(this.arguments + HEADER.dynamicSharedBytes, shared, true);
    if (layout.result !== null) putSlot(data, this.arguments + layout.result, address + FRAME.result, 8);
    if (layout.liveBuffers === null) return;
    putSlot(data, this.arguments + layout.liveBuffers, this.spare, this.tableBytes);
    for (const [index, live] of [...this.device.live].sort((a, b) => a.address - b.address).entries()) {
      putSlot(data, this.spare + index * SLOT.size, live.address, live.bytes);
    }
  }

  /**
   * @param {Slot} slot
   * @param {unknown} buffer
   */
  #bindBuffer(slot, buffer) {
    const { parameter, subject, offset } = slot;
    checkBuffer(slot, buffer);
    const { allocation, address } = placeOf(buffer);
    this.device.checkUsable(allocation, subject);
    this.uses.push({ parameter, allocation, address, bytes: buffer.byteLength });
    putSlot(this.device.heap.data, this.arguments + offset, address, buffer.byteLength);
  }

  /**
   * @param {Parameter} parameter
   * @param {unknown} value
   * @param {number} address
   */
  #update(parameter, value, address) {
    const bytes = new Uint8Array(parameter.type.size);
    for (const [start, end] of this.#encode(parameter, value, bytes, 0)) {
      this.updates.push({ address: address + start, bytes: bytes.subarray(start, end) });
    }
  }

  /**
   * @param {Parameter} parameter
   * @param {unknown} value
   * @param {Uint8Array} bytes
   * @param {number} offset
   */
  #encode({ kind, name, type }, value, bytes, offset) {
    /** @type {ValueWriter['addressOf']} */
    const addressOf = (buffer, subject) => {
      const { allocation, address } = placeOf(buffer);
      this.device.checkUsable(allocation, subject);
      return address;
    };
    const writer = new ValueWriter(bytes, this.entry, addressOf, kind === 'variable');
    writer.write(type, offset, value, name);
    return writer.written;
  }
}

/**
 * @param {Device} device
 * @param {Program} program
 * @param {Shape} shape
 * @param {LaunchOptions} options
 * @param {unknown[]} args
 * @returns {Launch}
 */
export function bindLaunch(device, program, shape, options, args) {
  const { interface: kernel, layout, variants } = program.description;
  const signature = signatureOf(program.description);
  const values = match(kernel, signature, options, args);
  const binder = new Binder(device, program, signature);
  try {
    for (const slot of signature.slots) binder.bind(slot, values[slot.index]);
    binder.bindLaunch(shape);
    const variant = areDistinct(kernel, binder.uses) && shape.blockName in variants ? shape.blockName : 'any';
    const { scratchBytes, scratchBytesPerThread } = variants[variant];
    return {
      program,
      frame: binder.frame,
      variant,
      groups: volume(shape.grid),
      scratchBytes: scratchBytes + scratchBytesPerThread * aligned(volume(shape.block)) + shape.shared,
      uses: layout.liveBuffers === null ? binder.uses.map((use) => use.allocation) : undefined,
      updates: binder.updates,
    };
  } catch (error) {
    device.heap.free(binder.frame);
    throw error;
  }
}
