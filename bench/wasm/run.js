// Times the kernels of bench/kernels on WebAssembly, beside plain loops built by Clang, and checks that they agree.
// node bench/wasm/run.js [--size N] [--rounds N] [--language cu|wgsl] [--no-workers] [--pin] [KERNEL...]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { KernelRuntime } from '../../js/src/index.js';
import { WORKLOADS } from './workloads.js';

/** @import { Workload } from './workloads.js' */

/** @typedef {{ run: () => unknown, result: () => ArrayLike<number>, close?: () => void }} Contender */

const WARM_UPS = 5;
const TOLERANCE = 1e-5;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    size: { type: 'string', default: '2' },
    rounds: { type: 'string', default: '11' },
    language: { type: 'string', default: 'cu' },
    'no-workers': { type: 'boolean' },
    pin: { type: 'boolean' },
  },
});

function buildBaseline() {
  const folder = mkdtempSync(join(tmpdir(), 'lanewise-bench-'));
  const [source, output] = [fileURLToPath(new URL('plain.cc', import.meta.url)), join(folder, 'plain.wasm')];
  const link = ['-nostdlib', '-Wl,--no-entry,--import-memory,--export=__heap_base'];
  try {
    execFileSync('clang-22', ['--target=wasm32', '-O3', '-msimd128', ...link, source, '-o', output]);
    return new WebAssembly.Module(readFileSync(output));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** @type {(module: WebAssembly.Module, name: string, workload: Workload) => Contender} */
function plainLoop(module, name, { buffers, scalars, grid }) {
  const memory = new WebAssembly.Memory({
    initial: 16 + Math.ceil(buffers.reduce((sum, b) => sum + b.byteLength, 0) / 65536),
  });
  const { exports } = new WebAssembly.Instance(module, { env: { memory } });
  let end = /** @type {WebAssembly.Global} */ (exports.__heap_base).value;
  const views = buffers.map((data) => {
    const view = new (data instanceof Float32Array ? Float32Array : Uint32Array)(
      memory.buffer,
      Math.ceil(end / 64) * 64,
      data.length,
    );
    view.set(data);
    end = view.byteOffset + view.byteLength;
    return view;
  });
  const args = [...grid, ...views.map((view) => view.byteOffset), ...Object.values(scalars)];
  return { run: () => /** @type {Function} */ (exports[name])(...args), result: () => views[views.length - 1] };
}

/**
 * Gives each worker its own core. On a busy machine, Linux often wakes two on one.
 * @param {number} workers
 */
function pinnedRuntime(workers) {
  const earlier = readdirSync('/proc/self/task');
  const runtime = new KernelRuntime({ workers });
  const added = readdirSync('/proc/self/task').filter((thread) => !earlier.includes(thread));
  for (const [core, thread] of added.entries()) execFileSync('taskset', ['-pc', String(core), thread]);
  return runtime;
}

/** @type {(name: string, workload: Workload, workers: number) => Promise<Contender>} */
async function lanewise(name, { buffers, scalars, grid, block }, workers) {
  const runtime = options.pin ? pinnedRuntime(workers) : new KernelRuntime({ workers });
  const kernel = await runtime.load(new URL(`../kernels/${name}.${options.language}`, import.meta.url));
  const uploaded = buffers.map((data) => runtime.upload(data));
  const args = [...uploaded, ...(options.language === 'cu' ? Object.values(scalars) : [scalars])];
  return {
    run: () => kernel.launchAsync({ grid, block }, ...args),
    result: () => /** @type {ArrayLike<number>} */ (uploaded[uploaded.length - 1].view()),
    close: () => runtime.close(),
  };
}

/** @type {(name: string, got: ArrayLike<number>, wanted: ArrayLike<number>) => void} */
function check(name, got, wanted) {
  const tolerance = wanted instanceof Float32Array ? TOLERANCE : 0;
  for (let index = 0; index < wanted.length; index += 1) {
    if (Math.abs(got[index] - wanted[index]) <= tolerance * Math.abs(wanted[index])) continue;
    throw new Error(`${name}: element ${index} is ${got[index]}, and the plain loop gives ${wanted[index]}`);
  }
}

/**
 * Its runs follow one another, since the system takes a few of them to spread threads over its cores.
 * @param {Contender} contender
 */
async function medianTime({ run }) {
  const times = [];
  for (let round = -WARM_UPS; round < Number(options.rounds); round += 1) {
    const start = performance.now();
    await run();
    if (round >= 0) times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

/** @param {string[]} cells */
const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);
/** @param {number[]} ratios */
const geomean = (ratios) => Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);

const baseline = buildBaseline();
const workerCounts = options['no-workers'] ? [0] : [0, 1, 2];
const headings = ['Kernel', 'Plain loop, ms', 'Lanewise, ms', 'Ratio', 'One worker, ms', 'Two, ms', 'Ratio'];
const columns = options['no-workers'] ? 4 : headings.length;
printRow(headings.slice(0, columns));
printRow(Array(columns).fill('---'));
/** @type {number[][]} */
const rows = [];
for (const name of positionals.length > 0 ? positionals : Object.keys(WORKLOADS)) {
  const workload = WORKLOADS[name](Number(options.size));
  const peer = plainLoop(baseline, name, workload);
  const ours = await Promise.all(workerCounts.map((workers) => lanewise(name, workload, workers)));
  const times = [];
  for (const contender of [peer, ...ours]) times.push(await medianTime(contender));
  const [plain, alone, one, two] = times;
  for (const contender of ours) {
    check(name, contender.result(), peer.result());
    contender.close?.();
  }
  const row = [plain, alone, plain / alone, one, two, one / two].slice(0, columns - 1);
  printRow([name, ...row.map((figure) => figure.toFixed(2))]);
  rows.push(row);
}
const [speedup, scaling] = [2, 5].map((column) => geomean(rows.map((row) => row[column])).toFixed(2));
printRow(['Geomean', '', '', speedup, '', '', scaling].slice(0, columns));
