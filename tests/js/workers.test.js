// Launches over workers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { assertHolds, loaded, refusal, seededRandom, tabulate } from './support.js';

const STEP = '__global__ void step(uint* xs, uint k) { xs[global_id_x] = xs[global_id_x] * 3 + k; }';
const TWO = { workers: 2 };

test('two workgroups really run at once, while the calling thread is free', async () => {
  const { runtime, kernel } = await loaded(
    `__global__ void meet(int* arrived) { atomicAdd(arrived, 1); while (atomicAdd(arrived, 0) < 3) {} }`,
    TWO,
  );
  const arrived = runtime.alloc('i32', 1);
  const view = arrived.view();
  const done = kernel.launchAsync({ grid: 2, block: 1 }, arrived);
  while (Atomics.load(view, 0) < 2) await setTimeout(1);
  Atomics.add(view, 0, 1);
  await done;
  assertHolds(arrived, [3]);
});

test('any mix of queued and immediate work appears to run in order', async () => {
  const { runtime, kernel } = await loaded(STEP, { ...TWO, initialPages: 1 });
  const xs = runtime.alloc('u32', 2 ** 17);
  const random = seededRandom(11);
  const pending = [];
  let expected = 0;
  for (let k = 0; k < 300; k += 1) {
    const options = { threads: xs.length };
    if (random(4) === 0) kernel.launch(options, xs, k);
    else pending.push(kernel.launchAsync(options, xs, k));
    expected = (expected * 3 + k) >>> 0;
    const choice = random(12);
    if (choice === 0) assert.ok(xs.view().every((x) => x === expected));
    if (choice === 1) await pending.at(-1);
    if (choice === 2) runtime.alloc('u8', 300000);
  }
  await Promise.all(pending);
  assert.ok(xs.view().every((x) => x === expected));
});

test('atomics and workgroup memory are right across workers', async () => {
  const { runtime, kernel } = await loaded(
    `__global__ void tally(unsigned long long* sum, float* groups, int* most) {
      __shared__ unsigned own[64];
      own[threadIdx.x] = global_id_x;
      __syncthreads();
      atomicAdd(sum, (unsigned long long)own[63 - threadIdx.x]);
      atomicMax(most, global_id_x);
      if (threadIdx.x == 0) atomicAdd(groups, 1.0f);
    }`,
    TWO,
  );
  const outputs = ['u64', 'f32', 'i32'].map((type) => runtime.alloc(type, 1));
  await kernel.launchAsync({ grid: 20000, block: 64 }, ...outputs);
  assert.deepEqual(
    outputs.map((buffer) => buffer.read()[0]),
    [(1280000n * 1279999n) / 2n, 20000, 1279999],
  );
});

test('each queued launch sees the constants that it was given', async () => {
  const source =
    '__constant__ int digit; __global__ void append(int* out) { out[blockIdx.x] = out[blockIdx.x] * 10 + digit; }';
  const { runtime, kernel } = await loaded(source, TWO);
  const out = runtime.alloc('i32', 5);
  await Promise.all([4, 2, 7].map((digit) => kernel.launchAsync({ grid: 5, block: 1, constants: { digit } }, out)));
  assertHolds(out, Array(5).fill(427));
});

test('a fault rejects its own launch only', async () => {
  const { runtime, kernel } = await loaded(STEP, TWO);
  const xs = runtime.alloc('u32', 256);
  const [bad, good] = [kernel.launchAsync({ grid: 9 }, xs, 1), kernel.launchAsync({ grid: 1 }, xs, 1)];
  await assert.rejects(bad, refusal('fault', /kernel.cu:1: .*out of range/));
  await good;
  assertHolds(xs, Array(256).fill(4));
});

test('memory is not freed under a queued launch', async () => {
  const { runtime, kernel } = await loaded(STEP, TWO);
  for (const release of [(xs) => xs.free(), () => runtime.reset()]) {
    const xs = runtime.alloc('u32', 2 ** 20);
    const done = Promise.all(tabulate(4, () => kernel.launchAsync({ threads: xs.length }, xs, 1)));
    release(xs);
    const fresh = runtime.alloc('u32', 2 ** 20);
    await done;
    assert.ok(fresh.view().every((x) => x === 0));
  }
});

test('a signal stops an endless kernel', async () => {
  const { runtime, kernel } = await loaded('__global__ void spin(volatile int* flag) { while (*flag == 0) {} }', TWO);
  const flag = runtime.alloc('i32', 1);
  const controller = new AbortController();
  const done = kernel.launchAsync({ grid: [2 ** 31 - 1, 65535], signal: controller.signal }, flag);
  await setTimeout(20);
  controller.abort();
  await assert.rejects(done, { name: 'AbortError' });
  flag.write([1]);
  await kernel.launchAsync({ grid: 4 }, flag);
});

test('close finishes what is queued, and launches go on without workers', async () => {
  const { runtime, kernel } = await loaded(STEP, TWO);
  const xs = runtime.alloc('u32', 512);
  const queued = kernel.launchAsync({ grid: 2 }, xs, 1);
  runtime.close();
  await Promise.all([queued, kernel.launchAsync({ grid: 2 }, xs, 2)]);
  assert.equal(runtime.workers, 0);
  assertHolds(xs, Array(512).fill(5));
});

test('a block that gets much work is compiled for, and the kernel keeps its variables', async (t) => {
  const source = `
    __device__ int launches;
    __global__ void mark(int* out) {
      static const int table[] = {3, 1, 4, 1, 5};
      out[global_id_x] += table[global_id_x % 5];
      if (global_id_x == 0) ++launches;
    }`;
  const { runtime, kernel } = await loaded(source, TWO);
  const out = runtime.alloc('i32', 2 ** 19);
  const { Module } = WebAssembly;
  const exported = [];
  WebAssembly.Module = new Proxy(Module, {
    construct(_, [bytes]) {
      const module = new Module(bytes);
      exported.push(...Module.exports(module).map(({ name }) => name));
      return module;
    },
  });
  t.after(() => Object.assign(WebAssembly, { Module }));
  await Promise.all(tabulate(7, () => kernel.launchAsync({ threads: out.length, block: 64 }, out)));
  assert.deepEqual(exported.sort(), ['64x1x1', 'any']);
  assert.ok(out.view().every((sum, i) => sum === 7 * [3, 1, 4, 1, 5][i % 5]));
  assertHolds(kernel.variable('launches'), [7]);
  kernel.free();
});
