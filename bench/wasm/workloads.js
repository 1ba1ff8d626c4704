// The data and the launch for each kernel of bench/kernels. `size` is proportional to the work.
import { randomFillSync } from 'node:crypto';

/**
 * @typedef {object} Workload
 * @property {(Float32Array | Uint32Array)[]} buffers In the kernel's order. The last is the result.
 * @property {Record<string, number>} scalars
 * @property {number[]} grid
 * @property {number[]} block
 */

const ROW = [256, 1];
const TILE = [16, 16];

/** @param {number} length */
const words = (length) => randomFillSync(new Uint32Array(length));
/** @param {number} length */
const reals = (length, scale = 1) => new Float32Array(words(length)).map((word) => (word / 2 ** 32) * scale);
/** @type {(value: number, step: number) => number} */
const multiple = (value, step) => Math.max(1, Math.round(value / step)) * step;

/** @type {(size: number, tile: number, block: number[]) => Workload} */
function matmul(size, tile, block) {
  const n = multiple(448 * Math.cbrt(size), 64);
  const buffers = [reals(n * n), reals(n * n), new Float32Array(n * n)];
  return { buffers, scalars: { n }, grid: [n / tile, n / tile], block };
}

/** @type {Record<string, (size: number) => Workload>} */
export const WORKLOADS = {
  saxpy(size) {
    const n = multiple(4e6 * size, 256);
    return { buffers: [reals(n), reals(n)], scalars: { a: 0.75, n }, grid: [n / 256, 1], block: ROW };
  },
  reduce(size) {
    const n = multiple(4e6 * size, 256);
    return { buffers: [reals(n), new Float32Array(n / 256)], scalars: { n }, grid: [n / 256, 1], block: ROW };
  },
  matmul_tiled: (size) => matmul(size, 16, TILE),
  matmul_registers: (size) => matmul(size, 64, ROW),
  mandelbrot(size) {
    const side = multiple(512 * Math.sqrt(size), 16);
    const scalars = { side, limit: 256, left: -2.1 + Math.random() / 100, top: -1.35, pitch: 2.7 / side };
    return { buffers: [new Uint32Array(side * side)], scalars, grid: [side / 16, side / 16], block: TILE };
  },
  nbody(size) {
    const n = multiple(4096 * Math.sqrt(size), 256);
    const buffers = [reals(4 * n), new Float32Array(4 * n)];
    return { buffers, scalars: { n, softening: 0.01 }, grid: [n / 256, 1], block: ROW };
  },
  histogram(size) {
    const n = multiple(4e6 * size, 4096);
    return { buffers: [words(n), new Uint32Array(256)], scalars: { n }, grid: [n / 4096, 1], block: ROW };
  },
  convolve(size) {
    const side = multiple(1024 * Math.sqrt(size), 16);
    const buffers = [reals(side * side), reals(25), new Float32Array(side * side)];
    return { buffers, scalars: { width: side, height: side }, grid: [side / 16, side / 16], block: TILE };
  },
  scan(size) {
    const n = multiple(4e6 * size, 256);
    return { buffers: [words(n), new Uint32Array(n)], scalars: { n }, grid: [n / 256, 1], block: ROW };
  },
  softmax(size) {
    const [rows, width] = [multiple(1024 * size, 1), 2048];
    const buffers = [reals(rows * width, 16), new Float32Array(rows * width)];
    return { buffers, scalars: { width }, grid: [rows, 1], block: ROW };
  },
};
