// A launch's grid, block and dynamic shared memory.
import { checkedCount, checkKeys, RuntimeError, shown } from '../errors.js';

/** @import { KernelInterface, LaunchOptions } from '../../types/index.js' */

/** @typedef {{ grid: number[], block: number[], blockName: string, shared: number }} Shape */

const AXES = ['x', 'y', 'z'];
const MAX_GRID = [2 ** 31 - 1, 65535, 65535];
const MAX_THREADS = 1024;
const DEFAULT_BLOCK = 256;
const MAX_WORKGROUP_BYTES = 2 ** 20;

/** @type {Shape} */
export const ONE_THREAD = { grid: [1, 1, 1], block: [1, 1, 1], blockName: '1x1x1', shared: 0 };

/** @type {Map<number, string>} Spelling a name, and looking a new string up, would be much of a small launch's time. */
const blockNames = new Map();

/** @param {number[]} block */
function nameOf(block) {
  const key = block[0] + 2 * MAX_THREADS * (block[1] + 2 * MAX_THREADS * (block[2] - 1));
  const name = blockNames.get(key) ?? block.join('x');
  blockNames.set(key, name);
  return name;
}

/** @param {number[]} extent */
export function volume(extent) {
  return extent[0] * extent[1] * extent[2];
}

/**
 * @param {unknown} value
 * @param {number} least
 * @param {number[]} most
 * @param {string} what
 */
function checkedExtent(value, least, most, what) {
  if (typeof value === 'number') return [checkedCount(value, least, most[0], what, 'grid'), 1, 1];
  let sizes = Array.isArray(value) ? value : [value];
  if (typeof value === 'object' && value !== null && 'x' in value) {
    checkKeys(value, AXES, what);
    sizes = AXES.map((axis) => Reflect.get(value, axis) ?? 1);
  }
  if (sizes.length === 0 || sizes.length > 3) {
    throw new RuntimeError('grid', `${what} takes one to three numbers, not ${sizes.length}`);
  }
  return most.map((limit, axis) => (axis < sizes.length ? checkedCount(sizes[axis], least, limit, what, 'grid') : 1));
}

/**
 * @param {KernelInterface} kernel
 * @param {unknown} wanted
 */
function blockOf({ entry, workgroupSize, maxThreads }, wanted) {
  const most = Math.min(maxThreads || MAX_THREADS, MAX_THREADS);
  const what = `the block of kernel '${entry}'`;
  const block = checkedExtent(wanted ?? workgroupSize ?? Math.min(DEFAULT_BLOCK, most), 1, [most, most, most], what);
  if (workgroupSize?.some((size, axis) => size !== block[axis])) {
    throw new RuntimeError('grid', `${what} is its workgroup size, ${shown(workgroupSize)}, not ${shown(wanted)}`);
  }
  if (volume(block) > most)
    throw new RuntimeError('grid', `${what} has ${volume(block)} threads; the limit is ${most}`);
  return block;
}

/**
 * @param {KernelInterface} kernel
 * @param {LaunchOptions} options
 * @param {number[]} block
 */
function gridOf({ entry }, { grid, threads }, block) {
  if ((grid === undefined) === (threads === undefined)) {
    throw new RuntimeError('grid', `a launch of kernel '${entry}' needs either a grid or a count of threads`);
  }
  if (grid !== undefined) return checkedExtent(grid, 0, MAX_GRID, `the grid of kernel '${entry}'`);
  const most = [MAX_GRID[0] * block[0], MAX_GRID[1] * block[1], MAX_GRID[2] * block[2]];
  const counts = checkedExtent(threads, 0, most, `the threads of kernel '${entry}'`);
  return [Math.ceil(counts[0] / block[0]), Math.ceil(counts[1] / block[1]), Math.ceil(counts[2] / block[2])];
}

/**
 * @param {KernelInterface} kernel
 * @param {LaunchOptions} options
 * @returns {Shape}
 */
export function shapeOf(kernel, options) {
  const block = blockOf(kernel, options.block);
  const room = kernel.language === 'cuda' ? Math.max(MAX_WORKGROUP_BYTES - kernel.workgroupBytes, 0) : 0;
  const what = `the dynamic shared memory of kernel '${kernel.entry}'`;
  return {
    grid: gridOf(kernel, options, block),
    block,
    blockName: nameOf(block),
    shared: checkedCount(options.shared ?? 0, 0, room, what, 'grid'),
  };
}
