import { checkKeys, checkOption, RuntimeError } from './errors.js';
import { bindLaunch } from './launch/bind.js';
import { ONE_THREAD, shapeOf } from './launch/shape.js';
import { elementTypesIn } from './launch/values.js';
import { DeviceBuffer, placeOf } from './memory/buffer.js';
import { elementNamed } from './memory/elements.js';
import { instantiate, readModule } from './module.js';
import { newProgramId, Programs } from './programs.js';

/** @import * as api from '../types/index.js' */
/** @import { Device } from './device.js' */
/** @import { Block } from './memory/heap.js' */
/** @import { Description, Instance } from './module.js' */
/** @import { Specializer } from './programs.js' */

/** @typedef {Map<string, DeviceBuffer<api.ElementType>>} Variables */
/** @typedef {{ id: number, description: Description, instance: Instance, tables: Block, variables: Variables }} Program */

const LAUNCH_OPTIONS = ['grid', 'threads', 'block', 'shared', 'uniforms', 'constants'];
const ASYNC_LAUNCH_OPTIONS = [...LAUNCH_OPTIONS, 'signal'];

/**
 * @param {Device} device
 * @param {api.Parameter} parameter
 */
function makeVariable(device, { type, initial = '' }) {
  const [only, other] = elementTypesIn(type);
  const bytes = new DeviceBuffer(device.allocate(type.size, { isVariable: true }), 'bytes');
  bytes.write(Uint8Array.from(atob(initial), (letter) => letter.charCodeAt(0)));
  return only && !other && type.size % elementNamed(only).bytes === 0 ? bytes.as(only) : bytes;
}

/**
 * @param {Device} device
 * @param {Pick<Program, 'id' | 'tables' | 'variables'>} program
 * @param {boolean} isSettled Whether every worker has written the tables. If not, their memory must be kept.
 */
function unload(device, { id, tables, variables }, isSettled) {
  device.pool.announce({ type: 'free', kernel: id });
  for (const variable of variables.values()) device.free(placeOf(variable).allocation, "its kernel's free()");
  if (isSettled) device.heap.free(tables);
}

/**
 * @param {Device} device
 * @param {Uint8Array} bytes
 * @param {Specializer} [specialize]
 */
export async function loadKernel(device, bytes, specialize) {
  const { memory, shared } = device.heap;
  const { module, description } = await readModule(bytes, shared);
  const id = newProgramId();
  const tables = device.heap.allocate(description.tableBytes);
  /** @type {Variables} */
  const variables = new Map();
  try {
    for (const parameter of description.interface.parameters) {
      if (parameter.kind === 'variable') variables.set(parameter.name, makeVariable(device, parameter));
    }
    const instance = await instantiate(module, memory, tables.address);
    await device.pool.load({ type: 'load', kernel: id, module, memory, tables: tables.address });
    return new Kernel(device, { id, description, instance, tables, variables }, specialize);
  } catch (error) {
    unload(device, { id, tables, variables }, device.pool.size === 0);
    throw error;
  }
}

/** @implements {api.Kernel} */
class Kernel {
  #device;
  #program;
  #programs;
  #isFreed = false;

  /**
   * @param {Device} device
   * @param {Program} program
   * @param {Specializer | undefined} specialize
   */
  constructor(device, program, specialize) {
    this.#programs = new Programs(device, program, specialize);
    this.#device = device;
    this.#program = program;
    /** A copy, since launches rely on the original. */
    this.interface = structuredClone(program.description.interface);
  }

  /**
   * @param {api.LaunchOptions} options
   * @param {...api.Value} args
   */
  launch(options, ...args) {
    checkKeys(options, LAUNCH_OPTIONS, 'the options of launch()');
    this.#device.queue.run(this.#bind(options, args));
  }

  /**
   * @param {api.AsyncLaunchOptions} options
   * @param {...api.Value} args
   */
  async launchAsync(options, ...args) {
    checkKeys(options, ASYNC_LAUNCH_OPTIONS, 'the options of launchAsync()');
    const { signal } = options;
    checkOption(
      !signal || 'throwIfAborted' in Object(signal),
      'signal',
      "an AbortSignal, such as a controller's",
      signal,
    );
    signal?.throwIfAborted();
    await this.#device.queue.submit(this.#bind(options, args), signal);
  }

  /**
   * @template {api.Scalar} Result
   * @param {...api.Value} args
   */
  call(...args) {
    const { entry, result } = this.#usable();
    if (!result) throw new RuntimeError('grid', `kernel '${entry}' returns no value, so it needs a grid; use launch()`);
    return /** @type {Result} */ (
      this.#device.queue.run(bindLaunch(this.#device, this.#program, ONE_THREAD, {}, args))
    );
  }

  /** @param {string} name */
  variable(name) {
    const { variables } = this.#program;
    checkKeys({ [name]: true }, [...variables.keys()], `the variables of kernel '${this.#usable().entry}'`);
    return /** @type {api.DeviceBuffer} */ (variables.get(name));
  }

  free() {
    this.#device.queue.finish();
    for (const program of this.#isFreed ? [] : this.#programs.all()) {
      unload(this.#device, program, program === this.#program || this.#device.pool.size === 0);
    }
    this.#isFreed = true;
  }

  #usable() {
    const kernel = this.#program.description.interface;
    if (this.#isFreed) throw new RuntimeError('freed', `kernel '${kernel.entry}' was freed; load it again`);
    return kernel;
  }

  /**
   * @param {api.LaunchOptions} options
   * @param {api.Value[]} args
   */
  #bind(options, args) {
    const kernel = this.#usable();
    if (kernel.result) {
      throw new RuntimeError('grid', `kernel '${kernel.entry}' returns a value, so it takes no grid; use call()`);
    }
    const shape = shapeOf(kernel, options);
    return bindLaunch(this.#device, this.#programs.bestFor(shape), shape, options, args);
  }
}
