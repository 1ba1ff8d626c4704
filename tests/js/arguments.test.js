// How values reach a kernel, and how wrong ones are refused.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { compile, KernelRuntime } from '../../js/src/index.js';
import { assertHolds, loaded, refusal } from './support.js';

const ONE = { grid: 1, block: 1 };
const FILL =
  '__global__ void __launch_bounds__(64) fill(float* out, unsigned char level) { out[global_id_x] = level; }';
const SHADE = `
  struct Light { power: f32, towards: vec3f, turn: mat2x2f }
  @group(0) @binding(0) var<uniform> light: Light;
  @group(0) @binding(1) var<storage> base: array<f32, 2>;
  @group(0) @binding(2) var<storage, read_write> out: array<vec4f>;
  @compute @workgroup_size(1) fn shade() { out[0] = vec4f(light.power, light.towards.z, light.turn[1].x, base[1]); }`;

test('wrong arguments are refused by name, and the kernel still runs', async () => {
  const { runtime, kernel } = await loaded(FILL);
  const out = runtime.alloc('f32', 1);
  const cases = [
    [[out], 'argument', /takes 2 arguments \(out: .*, level: .*\), but was given 1/],
    [[out, 1, 2], 'argument', /was given 3/],
    [[runtime.alloc('u32', 1), 1], 'argument', /'out' of kernel 'fill' takes a buffer of f32, not of u32/],
    [[new Float32Array(1), 1], 'argument', /'out'.*Float32Array; upload/],
    ...[256, -1, 0.5, Number.NaN, '3', undefined, out].map((level) => [
      [out, level],
      'argument',
      /'level'.*fits in u8/,
    ]),
    [[runtime.alloc('bytes', 9).subarray(1), 1], 'argument', /misaligned/],
    [[new KernelRuntime().alloc('f32', 1), 1], 'wrong-runtime', /'out'.*another runtime/],
    [[null, 1], 'fault', /out of range/],
  ];
  for (const [args, kind, pattern] of cases) {
    assert.throws(() => kernel.launch(ONE, ...args), refusal(kind, pattern));
    await assert.rejects(kernel.launchAsync(ONE, ...args), refusal(kind, pattern));
  }
  assert.throws(() => kernel.call(out, 1), refusal('grid', /use launch/));
  kernel.launch(ONE, out, 255);
  assertHolds(out, [255]);
});

test('wrong grids are refused, and an empty one does nothing', async () => {
  const { runtime, kernel } = await loaded(FILL);
  const out = runtime.alloc('f32', 64);
  const grids = [-2, 1.5, 2 ** 31, '4', null, [], [1, 65536], [1, 1, 1, 1]].map((grid) => ({ grid }));
  const blocks = [0, 65, [16, 8]].map((block) => ({ grid: 1, block }));
  for (const options of [...grids, ...blocks, {}, { grid: 1, threads: 1 }, { grid: 1, shared: 2 ** 21 }]) {
    assert.throws(() => kernel.launch(options, out, 1), refusal('grid', /kernel 'fill'/));
  }
  assert.throws(() => kernel.launch({ grid: 1, blocks: 4 }, out, 1), refusal('argument', /no 'blocks'/));
  assert.throws(() => kernel.launch(1, out, 1), refusal('argument', /must be an object/));
  kernel.launch({ grid: [3, 0] }, out, 1);
  assertHolds(out, Array(64).fill(0));
  kernel.launch({ threads: 1 }, out, 1);
  assertHolds(out, Array(64).fill(1));
});

test('a kernel that returns a value takes no grid', async () => {
  const { kernel } = await loaded('__global__ int one() { return 1; }');
  assert.throws(() => kernel.launch(ONE), refusal('grid', /use call/));
});

test('a uniform is an object, a list, bytes or a buffer, by position or by name', async () => {
  const { runtime, kernel } = await loaded(SHADE);
  const [base, out] = [runtime.upload([0, 9], 'f32'), runtime.alloc('f32', 4)];
  const padded = Float32Array.of(2, 0, 0, 0, 0, 0, 3, 0, 0, 0, 4, 0);
  const forms = [
    { power: 2, towards: { z: 3 }, turn: [[0, 0], Float32Array.of(4, 0)] },
    [2, 0, 0, 3, 0, 0, 4, 0],
    padded.buffer,
    runtime.upload(padded),
  ];
  for (const light of forms) {
    for (const [options, ...args] of [[ONE, light], [{ grid: 1, uniforms: { light } }]]) {
      out.view().fill(0);
      kernel.launch(options, ...args, base, out);
      assertHolds(out, [2, 3, 4, 9]);
    }
  }
  const refused = (pattern, ...args) => assert.throws(() => kernel.launch(ONE, ...args), refusal('argument', pattern));
  refused(/no 'colour' in argument 'light'/, { colour: 1 }, base, out);
  refused(/'light.towards'.*takes 3 values, not 2/, { towards: [1, 2] }, base, out);
  refused(/ArrayBuffer of 48 bytes/, new ArrayBuffer(44), base, out);
  refused(/'base'.* has 4 bytes, but .* needs 8/, {}, base.subarray(1), out);
  refused(/'base' and 'out'.*overlap/, {}, out.subarray(2), out);
  assert.throws(() => kernel.launch({ grid: 1, block: 2 }, {}, base, out), refusal('grid', /workgroup size/));
});

test('variables start as declared, take new values in part, and outlast reset', async () => {
  const { runtime, kernel } = await loaded(`
    struct Tariff { int base; int rates[3]; };
    __constant__ Tariff tariff = {100, {1, 2, 3}};
    __device__ int calls;
    __global__ void price(int* out) { out[local_id_x] = tariff.base + tariff.rates[local_id_x]; atomicAdd(&calls, 1); }`);
  const prices = (constants) => {
    const out = runtime.alloc('i32', 3);
    kernel.launch({ grid: 1, block: 3, constants }, out);
    return [...out.read()];
  };
  assert.deepEqual(prices(), [101, 102, 103]);
  assert.deepEqual(prices({ tariff: { rates: [7] } }), [107, 102, 103]);
  assert.throws(() => prices({ tariff: { base: 0, rates: [0.5] } }), refusal('argument', /tariff.rates\[0\]/));
  assert.throws(() => prices({ tarif: 1 }), refusal('argument', /no 'tarif'.*tariff/));
  runtime.reset();
  assert.deepEqual(prices(), [107, 102, 103]);
  const calls = kernel.variable('calls');
  assertHolds(calls, [9]);
  assert.throws(() => calls.free(), refusal('argument', /with its kernel/));
  kernel.free();
  assert.throws(prices, refusal('freed', /kernel 'price'/));
  assert.throws(() => calls.read(), refusal('freed', /kernel's free/));
});

test('pointers in structs and in buffers keep their 64-bit layout, and are checked', async () => {
  const { runtime, kernel } = await loaded(`
    struct Table { char tag; int** rows; int column; };
    __global__ int pick(Table table, int row) { return table.rows[row][table.column] + table.tag; }`);
  const [first, second] = [runtime.upload([1, 2], 'i32'), runtime.upload([30, 40, 50], 'i32')];
  const table = { tag: 5, rows: runtime.upload([first.address, second.address], 'u64'), column: 2 };
  assert.equal(kernel.call(table, 1), 55);
  assert.throws(() => kernel.call(table, 0), refusal('fault', /out of range/));
  second.free();
  assert.throws(() => kernel.call(table, 1), refusal('fault', /out of range/));
});

test('a float that would round to infinity does not fit', () => {
  const runtime = new KernelRuntime();
  for (const [type, largest, over] of [
    ['f16', 65519, 65520],
    ['bf16', 3.39e38, 3.4e38],
    ['f32', 3.4028235e38, 3.4028236e38],
  ]) {
    assert.deepEqual([...runtime.upload([largest, -Infinity], type).read()].map(Number.isFinite), [true, false]);
    assert.throws(() => runtime.upload([0, -over], type), refusal('argument', /element 1 .* does not fit/));
  }
});

test('a near miss is told what to write', async () => {
  const shader = 'override g = 1; @compute @workgroup_size(1) fn main() { _ = g; }';
  const { runtime, kernel } = await loaded(shader);
  for (const [call, pattern] of [
    [() => kernel.launch({ grid: 1, constants: { g: 2 } }), /load\(\) as overrides/],
    [() => kernel.launchAsync({ grid: 1, signal: new AbortController() }), /signal must be an AbortSignal/],
    [() => runtime.alloc('f32', 3n), /the bigint 3n/],
    [() => runtime.alloc(Float32Array, 3), /Float32Array/],
    [() => runtime.load(shader, { defines: { g: 2 } }), /WGSL, which has overrides/],
    [() => runtime.load(shader, { includeDirs: '.' }), /includeDirs must be a list/],
    [() => runtime.load(shader, { overrides: ['g=2'] }), /overrides must be an object/],
    [() => runtime.load(shader, { faults: 'off' }), /^--faults is report, contain or unchecked$/],
    [() => compile('scale.cu'), /only load\(\) takes a path/],
    [() => new KernelRuntime({ print: true }), /print must be a function/],
  ]) {
    await assert.rejects(async () => call(), refusal('argument', pattern));
  }
  assert.equal(inspect(runtime.alloc('f32', 3)), 'DeviceBuffer(3 f32)');
});
