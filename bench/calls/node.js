// The calls of catalog.py that JavaScript has: node node.js NAME SIZE. Prints the median seconds of one.
import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { KernelRuntime } from '../../js/src/index.js';

const WARM_UP_MS = 100;
const ENOUGH_MS = 50;
const FEWEST_RUNS = 5;

const [name, size] = [process.argv[2], Number(process.argv[3])];
const source = readFileSync(new URL('axpy.cu', import.meta.url), 'utf8');
const runtime = new KernelRuntime();
const axpy = await runtime.load(source);
const host = new Float32Array(size).map(Math.random);
const [x, y, out] = [runtime.upload(host), runtime.upload(host), runtime.alloc('f32', size)];

/** @typedef {typeof x} Items */
/** @type {(kernel: typeof axpy) => Items} */
function launched(kernel) {
  kernel.launch({ threads: size }, x, y, out, size);
  return out;
}

/** @type {Record<string, { run: () => Items | ArrayLike<number | bigint> | Promise<Items>, factor: number }>} */
const CALLS = {
  zeros: { run: () => runtime.alloc('f32', size), factor: 0 },
  upload: { run: () => runtime.upload(host), factor: 1 },
  download: { run: () => x.read(), factor: 1 },
  launch: { run: () => launched(axpy), factor: 3 },
  compile: {
    run: () => runtime.load(`#define SALT ${randomInt(2 ** 30, 2 ** 31)}\n${source}`).then(launched),
    factor: 3,
  },
};

const { run, factor } = CALLS[name];
/** @type {Awaited<ReturnType<typeof run>>} */
let result = out;

/** @type {(milliseconds: number) => Promise<number[]>} */
async function sample(milliseconds) {
  const times = [];
  for (const first = performance.now(); times.length < FEWEST_RUNS || performance.now() - first < milliseconds; ) {
    const start = performance.now();
    if ('free' in result && result !== out) result.free();
    const given = run();
    result = given instanceof Promise ? await given : given;
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}

await sample(WARM_UP_MS);
const times = await sample(ENOUGH_MS);
const found = 'read' in result ? result.read() : result;
if (!host.every((item, i) => found[i] === Math.fround(factor * item))) throw new Error(`${name} is wrong`);
console.log(times[times.length >> 1] / 1000);
