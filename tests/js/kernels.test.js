// What kernels compute on the WebAssembly target.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { asFunction, assertHolds, loaded, refusal, seededRandom, tabulate } from './support.js';

const { fround } = Math;

test('every block shape gives each thread its own ids, once', async () => {
  const { runtime, kernel } = await loaded(
    `
    __global__ void stamp(int* out) {
      int width = gridDim.x * blockDim.x, height = gridDim.y * blockDim.y;
      int y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
      out[(z * height + y) * width + global_id_x] += 1 + local_id_x + 2000 * threadIdx.y + 4000000 * threadIdx.z;
    }`,
    {},
    { blocks: [256, [16, 16], [5, 3, 2]] },
  );
  const blocks = ['1', '13', '16', '48', '256', '1024', '16,16', '32,8', '48,2', '8,8', '5,3,2', '16,2,2', '1,1,64'];
  for (const text of blocks) {
    const [x, y = 1, z = 1] = text.split(',').map(Number);
    const out = runtime.alloc('i32', 12 * x * y * z);
    kernel.launch({ grid: { x: 3, y: 2, z: 2 }, block: [x, y, z] }, out);
    const id = (i) => (i % x) + 2000 * (Math.floor(i / (3 * x)) % y) + 4e6 * (Math.floor(i / (6 * x * y)) % z);
    assert.deepEqual(
      [...out.read()],
      tabulate(out.length, (i) => 1 + id(i)),
      text,
    );
  }
});

test('threads past a guard touch nothing, and && stops before a bad read', async () => {
  const { runtime, kernel } = await loaded(`
    __global__ void rises(const short* levels, float* marks, int count) {
      int i = global_id_x;
      if (i < count) marks[i] = i + 1 < count && levels[i + 1] > levels[i] || i == 2;
    }`);
  const marks = runtime.upload([9, 9, 9, 9, 9, 9], 'f32');
  kernel.launch({ threads: 5 }, runtime.upload(Int16Array.of(1, 4, 3, -2, 8)), marks, 5);
  assertHolds(marks, [1, 0, 1, 1, 0, 9]);
});

test('bounds hold for runs of lanes that straddle them or wrap round', async () => {
  const { runtime, kernel } = await loaded(`
    __global__ void bounds(int* out, int start, int bound) {
      int t = threadIdx.x, i = start + t;
      if (i < bound) out[t] = 1;
      if (uint(i) < uint(bound)) out[256 + t] = 1;
      if (i >= bound || start == 3) out[512 + t] = 1;
    }`);
  const edges = [0, 3, -5, -16, 100, 2 ** 31 - 1, 2 ** 31 - 7, -(2 ** 31), 2 - 2 ** 31];
  for (const [start, bound] of edges.flatMap((a) => edges.map((b) => [a, b]))) {
    const out = runtime.alloc('i32', 768);
    kernel.launch({ grid: 1 }, out, start, bound);
    const tests = [(i) => i < bound, (i) => i >>> 0 < bound >>> 0, (i) => i >= bound || start === 3];
    assertHolds(
      out,
      tests.flatMap((holds) => tabulate(256, (t) => Number(holds((start + t) | 0)))),
    );
  }
});

test('f16 atomics and divergent loops keep their values', async () => {
  const { runtime, kernel } = await loaded(`
    #include <cuda_fp16.h>
    __global__ void halve(__half* xs, __half* totals) {
      __half x = xs[threadIdx.x];
      while (x > __half(1.0f)) x = x * __half(0.5f);
      atomicAdd(&totals[threadIdx.x % 2], xs[threadIdx.x] = x);
    }`);
  const [xs, totals] = [runtime.upload([3, -2, 40, 0.25, 7], 'f16'), runtime.upload([1, 1], 'f16')];
  kernel.launch({ grid: 1, block: 5 }, xs, totals);
  assertHolds(xs, [0.75, -2, 0.625, 0.25, 0.875]);
  assertHolds(totals, [3.25, -0.75]);
});

test('integers follow C, in vector lanes too', async () => {
  const { runtime, kernel } = await loaded(`
    __global__ void integers(const int* as, const int* bs, int* out) {
      int a = as[global_id_x], b = bs[global_id_x];
      uint ua = a, ub = b;
      int results[] = {a * b + a, a / b, a % b, int(ua / ub), a >> (b & 31), int(ua >> (b & 31)), ua < ub, __clz(b)};
      for (int i = 0; i < 8; ++i) out[8 * global_id_x + i] = results[i];
    }`);
  const random = seededRandom(1);
  const as = Int32Array.from(tabulate(203, () => random()));
  const bs = as.map(() => random() >> random(30) || 1);
  const out = runtime.alloc('i32', 8 * as.length);
  kernel.launch({ grid: 7, block: 29 }, runtime.upload(as), runtime.upload(bs), out);
  const expected = [...as].flatMap((a, i) => {
    const [b, ua, ub] = [bs[i], a >>> 0, bs[i] >>> 0];
    return [Math.imul(a, b) + a, a / b, a % b, ua / ub, a >> b, a >>> b, ua < ub, Math.clz32(b)];
  });
  assertHolds(out, Int32Array.from(expected));
});

test('results come back as their own types', async () => {
  assert.equal((await asFunction('__global__ uint flip(uint x) { return ~x; }'))(5), 4294967290);
  assert.equal((await asFunction('__global__ double third(double x) { return x / 3; }'))(0.7), 0.7 / 3);
  assert.equal((await asFunction('__global__ bool odd(long long x) { return x & 1; }'))(2n ** 62n + 1n), true);
  const high = await asFunction('__global__ size_t high(size_t a, size_t b) { return __umul64hi(a, b) + a / 7; }');
  const [a, b] = [0xfedcba9876543210n, 0x89abcdef01234567n];
  assert.equal(high(a, b), ((a * b) >> 64n) + a / 7n);
});

test('128-bit integers multiply and shift with no library', async () => {
  const mixed = await asFunction(`
    __global__ size_t mixed(size_t a, size_t b, int by) {
      unsigned __int128 wide = ((unsigned __int128)a << by) * b;
      return size_t(wide >> by) ^ size_t(__int128(wide) >> by >> 40);
    }`);
  const [a, b] = [0x9e3779b97f4a7c15n, 0xc2b2ae3d27d4eb4fn];
  for (const by of [0n, 13n, 64n, 101n]) {
    const wide = BigInt.asUintN(128, (a << by) * b);
    assert.equal(mixed(a, b, by), BigInt.asUintN(64, (wide >> by) ^ (BigInt.asIntN(128, wide) >> (by + 40n))));
  }
});

test('floats become integers by saturating', async () => {
  const whole = await asFunction('__global__ int whole(float x) { return x; }');
  const inputs = [7.99, -7.99, 3e9, -Infinity, Number.NaN];
  assert.deepEqual(
    inputs.map((x) => whole(x)),
    [7, -7, 2 ** 31 - 1, -(2 ** 31), 0],
  );
});

test('loops continue, break and return', async () => {
  const search = await asFunction(`
    __global__ int least_factor(int n, int patience) {
      int trial = 1;
      while (true) {
        if (++trial * trial > n) break;
        if (trial > 2 && trial % 2 == 0) continue;
        if (--patience < 0) return -trial;
        if (n % trial == 0) return trial;
      }
      return n;
    }`);
  assert.deepEqual([search(221, 99), search(211, 99), search(221, 3)], [13, 211, -7]);
});

test('floats are strict: a spring matches JavaScript to the bit', async () => {
  const { runtime, kernel } = await loaded(`
    __global__ void spring(float2* states, float stiffness, float tick) {
      float2& state = states[global_id_x];
      state.y -= stiffness * state.x / sqrtf(1.0f + state.x * state.x) * tick;
      state.x += state.y * tick;
    }`);
  const expected = Float32Array.from(tabulate(32, (i) => Math.sin(i) * 3));
  const states = runtime.upload(expected);
  const [stiffness, tick] = [fround(4.3), fround(0.03)];
  for (let step = 0; step < 200; step += 1) {
    kernel.launch({ grid: 1, block: 16 }, states, 4.3, 0.03);
    for (let i = 0; i < 32; i += 2) {
      const x = expected[i];
      const length = fround(Math.sqrt(fround(1 + fround(x * x))));
      expected[i + 1] -= fround(fround(fround(stiffness * x) / length) * tick);
      expected[i] += fround(expected[i + 1] * tick);
    }
  }
  assertHolds(states, expected);
});

test('minimum, maximum, rounding and fma are exact', async () => {
  const { runtime, kernel } = await loaded(`
    __global__ void exact(const float* xs, float* out) {
      int i = threadIdx.x;
      float x = xs[i], y = xs[7 - i];
      float results[] = {fminf(x, y), fmaxf(x, y), fmaxf(x, 1.0f), roundf(x), float(round(double(x))), fmaf(x, x, -x * x)};
      for (int row = 0; row < 6; ++row) out[8 * row + i] = results[row];
    }`);
  const xs = Float32Array.of(Number.NaN, 2.5, -0.5, 0.49999997, 8388609, -0.3, 1.1, -7);
  const out = runtime.alloc('f32', 48);
  kernel.launch({ grid: 1, block: 8 }, runtime.upload(xs), out);
  const pick = (choose) => (x, y) => choose(...[x, y].filter((value) => !Number.isNaN(value)));
  const away = (x) => Math.sign(x) * Math.floor(Math.abs(x) + 0.5);
  const rows = [pick(Math.min), pick(Math.max), (x) => pick(Math.max)(x, 1), away, away, (x) => x * x - fround(x * x)];
  assertHolds(
    out,
    rows.flatMap((row) => tabulate(8, (i) => row(xs[i], xs[7 - i]))),
  );
});

test('math is accurate with no fused multiply-add', async () => {
  const names = ['sin', 'cos', 'tan', 'exp', 'log', 'atan', 'cbrt', 'tanh'];
  for (const [real, type, tolerance] of [
    ['float', 'f32', 4e-7],
    ['double', 'f64', 1e-15],
  ]) {
    const { runtime, kernel } = await loaded(`
      __global__ void all(const ${real}* xs, ${real}* out) {
        ${names.map((name, row) => `out[${32 * row} + threadIdx.x] = ${name}(xs[threadIdx.x]);`).join('\n')}
      }`);
    const xs = runtime.upload(
      tabulate(32, (i) => 0.01 * 2.3 ** i),
      type,
    );
    const out = runtime.alloc(type, 32 * names.length);
    kernel.launch({ grid: 1, block: 32 }, xs, out);
    for (const [index, got] of out.read().entries()) {
      const [name, x] = [names[index >> 5], xs.view()[index % 32]];
      const wanted = type === 'f32' ? fround(Math[name](x)) : Math[name](x);
      assert.ok(got === wanted || Math.abs(got / wanted - 1) < tolerance, `${type} ${name}(${x}) gave ${got}`);
    }
  }
});

test('barriers, dynamic shared memory and warp shuffles work together', async () => {
  const { runtime, kernel } = await loaded(`
    __global__ void totals(const int* values, int* out) {
      extern __shared__ int by_warp[];
      int sum = values[global_id_x];
      for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
      by_warp[threadIdx.x / 32] = sum;
      __syncthreads();
      if (threadIdx.x < blockDim.x / 32) atomicAdd(&out[blockIdx.x], by_warp[threadIdx.x]);
    }`);
  const [values, out] = [
    runtime.upload(
      tabulate(192, (i) => i),
      'i32',
    ),
    runtime.alloc('i32', 2),
  ];
  kernel.launch({ grid: 2, block: 96, shared: 12 }, values, out);
  assertHolds(out, [4560, 13776]);
  assert.throws(() => kernel.launch({ grid: 1, block: 96, shared: 8 }, values, out), refusal('fault', /kernel.cu:6: /));
});

test('a loop with barriers can be entered in two places', async () => {
  const { runtime, kernel } = await loaded(`
    __global__ void twice(int* out, int left) {
      int x = threadIdx.x;
      if (left % 2) goto second;
    first:
      __syncthreads();
      x *= 3;
      if (--left == 1) goto done;
    second:
      __syncthreads();
      x += 1;
      if (--left > 1) goto first;
    done:
      out[threadIdx.x] = x;
    }`);
  const out = runtime.alloc('i32', 40);
  for (const [left, value] of [
    [4, (t) => (3 * t + 1) * 3],
    [5, (t) => (3 * (t + 1) + 1) * 3],
  ]) {
    kernel.launch({ grid: 1, block: 40 }, out, left);
    assertHolds(out, tabulate(40, value));
  }
});

test('WGSL has overrides, workgroup memory, subgroups and f16', async () => {
  const source = `
    override GAIN: f32;
    @group(0) @binding(0) var<storage, read_write> levels: array<f16>;
    @group(0) @binding(1) var<storage, read_write> tally: array<u32, 2>;
    var<workgroup> loud: atomic<u32>;
    @compute @workgroup_size(8, 5) fn main(@builtin(local_invocation_index) i: u32) {
      levels[i] = max(levels[i] * f16(GAIN), 1.0);
      atomicAdd(&loud, u32(levels[i] > 9.0));
      let lanes = subgroupAdd(1u);
      workgroupBarrier();
      if i == 39 { tally = array(atomicLoad(&loud), lanes); }
    }`;
  const { runtime, kernel } = await loaded(source, {}, { overrides: { GAIN: 0.25 } });
  const [levels, tally] = [
    runtime.upload(
      tabulate(40, (i) => i),
      'f16',
    ),
    runtime.alloc('u32', 2),
  ];
  kernel.launch({ grid: 1 }, levels, tally);
  assertHolds(
    levels,
    tabulate(40, (i) => Math.max(i / 4, 1)),
  );
  assertHolds(tally, [3, 8]);
  await assert.rejects(runtime.load(source), refusal('compile', /GAIN/));
});

test('a WGSL kernel keeps its declared size when its workgroups are joined into rows', async () => {
  const { runtime, kernel } = await loaded(
    `
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
      out[id.y * 40 + id.x] += id.y * 100 + id.x;
    }`,
    { workers: 2 },
  );
  const out = runtime.alloc('u32', 40 * 24);
  await kernel.launchAsync({ threads: [40, 24] }, out);
  assert.deepEqual(kernel.interface.workgroupSize, [8, 8, 1]);
  assertHolds(
    out,
    tabulate(out.length, (i) => Math.floor(i / 40) * 100 + (i % 40)),
  );
});

test('modules in one memory keep their own tables', async () => {
  const lookup = (numbers) =>
    `__global__ int pick(int i) { static const int table[] = {${numbers}}; return table[i]; }`;
  const { runtime, kernel: squares } = await loaded(lookup([0, 1, 4, 9, 16]));
  const primes = await runtime.load(lookup([2, 3, 5, 7, 11]));
  runtime.reset();
  runtime.upload(new Int32Array(4096).fill(-1));
  assert.deepEqual([squares.call(3), primes.call(3), squares.call(4)], [9, 7, 16]);
});

test('overlapping arguments are right in CUDA C++, even with __restrict__', async () => {
  const { runtime, kernel } = await loaded(`
    __global__ void twice(const int* __restrict__ from, int* __restrict__ to) {
      to[global_id_x] += from[global_id_x];
      to[global_id_x] += from[global_id_x];
    }`);
  const both = runtime.upload(new Int32Array(256).fill(1));
  kernel.launch({ grid: 1 }, both, both);
  assertHolds(both, Array(256).fill(4));
});

test('a fault names its line and thread, harms no other buffer, and leaves the runtime usable', async () => {
  const source = `__global__ void share(int* out, int parts) {
    assert(parts >= 0);
    int each = 60 / parts;
    out[global_id_x] = each;
  }`;
  const { runtime, kernel } = await loaded(source);
  const [out, next] = [runtime.alloc('i32', 37), runtime.alloc('i32', 64)];
  const launch = (grid, parts) => () => kernel.launch({ grid, block: 32 }, out, parts);
  assert.throws(launch(1, -1), refusal('fault', /^kernel.cu:2: assertion failed: parts >= 0/));
  assert.throws(launch(1, 0), { location: { file: 'kernel.cu', line: 3 }, message: /division by zero/ });
  assert.throws(launch(4, 5), refusal('fault', /:4: .*range of 'out'.*workgroup \(1, 0, 0\), thread \(5, 0, 0\)/));
  launch(1, 4)();
  assertHolds(
    out,
    tabulate(37, (i) => (i < 32 ? 15 : 12)),
  );
  (await runtime.load(source, { faults: 'contain' })).launch({ grid: 4, block: 32 }, out, 2);
  assertHolds(next, Array(64).fill(0));
});

test('an index that wraps round 32-bit addresses is still out of range', async () => {
  const { runtime, kernel } = await loaded('__global__ int pick(const int* xs, long long i) { return xs[i]; }');
  const xs = runtime.upload(Int32Array.of(5, 6));
  assert.equal(kernel.call(xs, 1), 6);
  for (const i of [2 ** 30, 2 ** 32 + 1, -(2 ** 30)])
    assert.throws(() => kernel.call(xs, i), refusal('fault', /range/));
});

test('an unchecked kernel that leaves the memory gives an error', async () => {
  const source = '__global__ int pick(const int* xs, int i) { return xs[i]; }';
  const { runtime, kernel } = await loaded(source, {}, { faults: 'unchecked' });
  assert.throws(() => kernel.call(runtime.alloc('i32', 1), 1e8), refusal('fault', /outside the memory/));
  assert.equal(kernel.call(runtime.upload(Int32Array.of(8)), 0), 8);
});

test('printf writes what C would', async () => {
  const printed = [];
  const source = String.raw`__global__ void say(int n, double x, const char* name) {
    printf("%d|%5u|%-4x|%#o|%+.3lld|%hhd|%c|%s|%%|%*d\n", -n, n, n, n, 7ll, 200, 65, "hé", 4, 1);
    printf("%f|%.0f|%.0f|%08.2f|%e|%g|%g|%G|%a|%5f\n", x, 0.5, 1.5, -x, x, x, 1e6, 1e-5, x, x / 0);
    printf("%.3s %s\n", name, name);
  }`;
  const { runtime, kernel } = await loaded(source, { print: (text) => printed.push(text) });
  kernel.launch({ grid: 1, block: 1 }, 42, 100.125, runtime.upload(new TextEncoder().encode('wasm\0')));
  const lines = [
    '-42|   42|2a  |052|+007|-56|A|hé|%|   1',
    '100.125000|0|2|-0100.12|1.001250e+02|100.125|1e+06|1E-05|0x1.908p+6|  inf',
    'was wasm',
  ];
  assert.equal(printed.join(''), `${lines.join('\n')}\n`);
});

test('atomics reach every field of a small or a large buffer', async () => {
  const { runtime, kernel } = await loaded(`
    struct Cell { int count, total, spare; };
    __global__ void spread(const int* places, Cell* cells, float* weights) {
      int i = global_id_x;
      atomicAdd(&cells[places[i]].count, 1);
      atomicSub(&cells[places[i]].total, i);
      atomicAdd(weights + places[i], 0.5f);
    }`);
  for (const size of [7, 200000]) {
    const places = Int32Array.from(tabulate(25600, (i) => (i < 12800 ? i >> 5 : i * 7919) % size));
    const [cells, weights] = [runtime.alloc('i32', 3 * size), runtime.alloc('f32', size)];
    kernel.launch({ grid: 100, block: 256 }, runtime.upload(places), cells, weights);
    const expected = new Int32Array(3 * size);
    for (const [i, place] of places.entries()) {
      expected[3 * place] += 1;
      expected[3 * place + 1] -= i;
    }
    assertHolds(cells, [...expected]);
    assertHolds(
      weights,
      tabulate(size, (i) => expected[3 * i] / 2),
    );
  }
});
