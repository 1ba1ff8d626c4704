// Buffers and the memory that holds them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { KernelRuntime } from '../../js/src/index.js';
import { Heap } from '../../js/src/memory/heap.js';
import { assertHolds, loaded, refusal, seededRandom, tabulate } from './support.js';

const COUNT = '__global__ void count(uint* out) { out[global_id_x] += global_id_x; }';

test('kernels share buffers, which survive growth', async () => {
  const { runtime, kernel } = await loaded(COUNT, { initialPages: 1 });
  const square = await runtime.load('__global__ void square(uint* out) { out[global_id_x] *= out[global_id_x]; }');
  const early = runtime.upload(Uint32Array.of(1, 1, 1));
  const large = runtime.alloc('u32', 2 ** 20);
  kernel.launch({ threads: large.length }, large);
  for (const each of [kernel, square]) each.launch({ grid: 3, block: 1 }, early);
  assertHolds(early, [1, 4, 9]);
  assert.ok(large.view().every((value, index) => value === index));
  assert.equal(runtime.upload(large.view()).read().at(-1), 2 ** 20 - 1);
});

test('exhausted memory is an error that the runtime outlives', async () => {
  const { runtime, kernel } = await loaded(COUNT, { initialPages: 1, maximumPages: 2 });
  const kept = runtime.alloc('u32', 4);
  for (const length of [2 ** 15, 2 ** 30, 2 ** 50]) {
    assert.throws(() => runtime.alloc('f32', length), refusal('out-of-memory', /maximumPages is 2/));
  }
  const filler = runtime.alloc('u8', 90000);
  assert.throws(() => kernel.launch({ grid: 1, block: 4 }, kept), refusal('out-of-memory', /free\(\)/));
  filler.free();
  for (let round = 0; round < 2000; round += 1) kernel.launch({ grid: 1, block: 4 }, kept);
  assertHolds(kept, [0, 2000, 4000, 6000]);
});

test('addresses past 2 GiB work', async () => {
  const { runtime, kernel } = await loaded(COUNT);
  const untouched = runtime.alloc('u32', 2 ** 29 + 64);
  for (const high of [untouched.subarray(2 ** 29), runtime.alloc('u32', 64)]) {
    kernel.launch({ grid: 2, block: 32 }, high);
    assertHolds(
      high,
      tabulate(64, (i) => i),
    );
  }
});

test('a freed buffer says what freed it', async () => {
  const { runtime, kernel } = await loaded(COUNT);
  const [freed, swept] = [runtime.alloc('u32', 8), runtime.alloc('u32', 8)];
  const part = freed.subarray(4);
  freed.free();
  freed.free();
  runtime.reset();
  for (const [buffer, pattern] of [
    [part, /by free\(\)/],
    [swept, /by reset\(\)/],
  ]) {
    const uses = [
      () => buffer.read(),
      () => buffer.view(),
      () => buffer.write([1]),
      () => kernel.launch({ grid: 1 }, buffer),
    ];
    for (const use of uses) assert.throws(use, refusal('freed', pattern));
  }
});

test('random allocations start as zeros, never overlap, and are all given back', () => {
  const runtime = new KernelRuntime({ maximumPages: 64 });
  const random = seededRandom(7);
  const live = [];
  for (let round = 1; round <= 3000; round += 1) {
    if (live.length > random(80)) {
      const [[buffer, mark]] = live.splice(random(live.length), 1);
      assert.ok(buffer.view().every((value) => value === mark));
      buffer.free();
    } else {
      const buffer = runtime.alloc('u16', random(2 ** random(13)));
      assert.ok(buffer.view().every((value) => value === 0));
      buffer.view().fill(round);
      live.push([buffer, round]);
    }
  }
  runtime.reset();
  assert.equal(runtime.alloc('u8', 63 * 65536).length, 63 * 65536);
});

test('read copies, and views and subarrays do not', () => {
  const buffer = new KernelRuntime().upload(Int32Array.of(1, 2, 3, 4));
  const copy = buffer.read();
  buffer.view()[0] = 10;
  buffer.subarray(1, 3).write([-1], 1);
  assertHolds(buffer.as('u32'), [10, 2, 2 ** 32 - 1, 4]);
  assert.deepEqual(copy, Int32Array.of(1, 2, 3, 4));
});

test('bad data is refused before anything is written', () => {
  const runtime = new KernelRuntime();
  const buffer = runtime.upload([1, 2, 3], 'u8');
  const cases = [
    [() => buffer.write([7, 7], 2), /2 elements at 2 in a buffer of 3/],
    [() => buffer.write([7, 300]), /element 1 is 300/],
    [() => buffer.write(Float32Array.of(7, 0.5)), /element 1 is 0.5/],
    [() => buffer.write('777'), /must be an array/],
    [() => buffer.write([7], -1), /offset/],
    [() => buffer.subarray(2, 1), /end of a subarray/],
    [() => buffer.as('u16'), /multiples of 2/],
    [() => runtime.alloc('float', 1), /no element type "float"/],
    [() => runtime.alloc('f32', -1), /length/],
    [() => runtime.upload([1]), /a type such as/],
    [() => new KernelRuntime({ initialPages: 9, maximumPages: 8 }), /initialPages/],
  ];
  for (const [attempt, pattern] of cases) assert.throws(attempt, refusal('argument', pattern));
  assertHolds(buffer, [1, 2, 3]);
});

test('16-bit floats convert as they do in kernels', async () => {
  const { runtime, kernel } = await loaded(`
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    __global__ void narrow(const float* xs, __half* halves, __nv_bfloat16* brains, float* back) {
      int i = global_id_x;
      halves[i] = __float2half(xs[i]);
      brains[i] = __float2bfloat16(xs[i]);
      back[i] = __half2float(halves[i]);
    }`);
  const random = seededRandom(3);
  const xs = Float32Array.from(tabulate(4096, () => (random(8193) - 4096) * 2 ** (random(48) - 38)));
  xs.set([-0, Infinity, Number.NaN, 65519, 65520, 3.4e38, 1e-40]);
  const [halves, brains, back] = ['f16', 'bf16', 'f32'].map((type) => runtime.alloc(type, xs.length));
  kernel.launch({ threads: xs.length }, runtime.upload(xs), halves, brains, back);
  assertHolds(halves, back.read());
  for (const narrowed of [halves, brains]) {
    // What overflows in a kernel is refused here.
    const expected = narrowed.read();
    const fitting = xs.map((x, index) => (Math.abs(expected[index]) === Infinity ? expected[index] : x));
    assertHolds(runtime.upload(fitting, narrowed.type), expected);
  }
});

test('a hole behind many smaller ones is found, and so is one that opens among them', () => {
  const heap = new Heap(16, 16, false);
  const small = tabulate(400, () => heap.allocate(1));
  const [large] = tabulate(2, () => heap.allocate(150));
  const places = [large.address, small[10].address];
  for (const block of [large, ...small.filter((_, index) => index % 2 === 0)]) heap.free(block);
  assert.equal(heap.allocate(150).address, places[0]);
  heap.free(small[11]);
  assert.equal(heap.allocate(150).address, places[1]);
});

test('read fills an array of the same type and length, and no other', () => {
  const runtime = new KernelRuntime();
  const into = new Float32Array(2);
  assert.equal(runtime.upload(Float32Array.of(1, 2)).read(into), into);
  assert.deepEqual([...into], [1, 2]);
  assert.deepEqual([...runtime.upload([0.5, 3], 'f16').read(into)], [0.5, 3]);
  for (const wrong of [new Float32Array(3), new Int32Array(2), [0, 0], 2, null]) {
    const read = () => runtime.alloc('f32', 2).read(/** @type {never} */ (wrong));
    assert.throws(read, { kind: 'argument', message: /Float32Array of 2/ });
  }
});

test('upload knows the typed arrays of another realm, and what it reuses holds only their bytes', () => {
  const runtime = new KernelRuntime();
  runtime.upload(new Uint8Array(100).fill(9)).free();
  assert.deepEqual(runtime.upload(runInNewContext('Int16Array.of(-1, 2)')).read(), Int16Array.of(-1, 2));
  assert.deepEqual(runtime.alloc('u8', 20).read(), new Uint8Array(20));
});
