// Compiling, and the forms that `load` takes.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { compile, KernelRuntime } from '../../js/src/index.js';
import { ROOT, refusal, scratchFolder } from './support.js';

const TRIPLE = '__global__ int triple(int x) { return 3 * x; }';
const folder = scratchFolder();

function saved(name, contents) {
  writeFileSync(join(folder, name), contents);
  return join(folder, name);
}

test('a module is small, valid, describes itself and imports no function', () => {
  const { bytes } = compile('__global__ void wave(float* xs) { xs[global_id_x] = expf(xs[global_id_x]); }');
  const module = new WebAssembly.Module(bytes);
  assert.ok(bytes.length < 12000, `${bytes.length} bytes`);
  assert.ok(WebAssembly.Module.imports(module).every(({ kind }) => kind === 'memory' || kind === 'global'));
  const description = JSON.parse(Buffer.from(WebAssembly.Module.customSections(module, 'lanewise')[0]));
  assert.equal(description.version, 1);
  assert.equal(description.interface.parameters[0].type.element.scalar, 'f32');
});

test('load takes bytes, paths and URLs', async () => {
  const source = saved('with space.cu', `\ufeff${TRIPLE}\r\n`);
  const path = join(folder, 'triple.wasm');
  execFileSync('lanewise', ['compile', source, '--target', 'wasm', '-o', path]);
  const { bytes } = compile(TRIPLE);
  const server = createServer(({ url }, response) =>
    response.writeHead(url === '/k' ? 200 : 404, { Connection: 'close' }).end(bytes),
  );
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const site = `http://127.0.0.1:${server.address().port}`;
  const forms = [{ bytes }, bytes, bytes.buffer, path, pathToFileURL(path), source, `${site}/k`, new URL(`${site}/k`)];
  for (const runtime of [new KernelRuntime({ workers: 1 }), new KernelRuntime()]) {
    for (const form of forms) assert.equal((await runtime.load(form)).call(14), 42);
  }
  await assert.rejects(new KernelRuntime().load(`${site}/other`), refusal('file', /404/));
});

test('entry, defines and include folders reach the compiler as they are', async () => {
  saved('base.h', 'constexpr int BASE = 100;');
  const source = `#include "base.h"\n${TRIPLE}\ntemplate <int A, int B> __global__ int sum() { return BASE + A + B + MORE; }`;
  const options = { entry: 'sum<20, 3>', defines: { MORE: 'sizeof("$x; \'y\'") * 1000' }, includeDirs: [folder] };
  assert.equal((await new KernelRuntime().load(source, options)).call(), 8123);
});

test('what cannot be loaded gives a clear error, and the runtime goes on', async () => {
  const runtime = new KernelRuntime();
  const { bytes } = compile(TRIPLE);
  const newer = Buffer.from(Buffer.from(bytes).toString('latin1').replace('"version":1', '"version":9'), 'latin1');
  const cases = [
    ['__global__ void f(int* p) {\n  *p = missing;\n}', 'compile', /kernel.cu:2:.*missing/],
    ['@compute @workgroup_size(1) fn main() { let x: u32 = 1.5; }', 'compile', /kernel.wgsl:1:/],
    [`${TRIPLE} __global__ void other() {}`, 'compile', /triple.*other/],
    ['__global__ void f() { asm volatile("trap;"); }', 'unsupported', /kernel.cu:1:.*inline/],
    [join(folder, 'absent.wasm'), 'file', /absent.wasm/],
    [join(folder, '{été} absent.CU'), 'file', /cannot read .*{été} absent.CU/],
    [bytes.subarray(0, 100), 'file', /not a module/],
    [bytes.subarray(0, 8), 'file', /no 'lanewise' section/],
    [newer, 'file', /version 9.*compile it again/],
    [42, 'argument', /not 42/],
  ];
  for (const [from, kind, pattern] of cases) await assert.rejects(runtime.load(from), refusal(kind, pattern));
  await assert.rejects(runtime.load('__global__ void f() {}', { blocks: [[64, 32]] }), refusal('compile', /'64x32'/));
  await assert.rejects(runtime.load(bytes, { entry: 'x' }), refusal('argument', /fixed when/));
  assert.throws(() => compile(cases[0][0]), { location: { file: 'kernel.cu', line: 2 } });
  assert.equal((await runtime.load(bytes)).call(2), 6);
});

test('a missing compiler is named', async () => {
  const { PATH } = process.env;
  process.env.PATH = folder;
  try {
    assert.throws(() => compile(TRIPLE), refusal('unsupported', /not on the PATH/));
    await assert.rejects(new KernelRuntime().load(TRIPLE), refusal('unsupported', /not on the PATH/));
  } finally {
    process.env.PATH = PATH;
  }
});

test('the adapter answers as the command line does', () => {
  const file = saved('scale.cu', '__global__ void scale(float* xs, float k) { xs[threadIdx.x] *= k; }');
  const args = ['run', file, '--device', 'cpu', '--json', '--grid', '1', '--block', '3', 'xs=f32:0,inf,0.1', 'k=-2'];
  const adapter = execFileSync(process.execPath, [join(ROOT, 'tests/js/run-cases-tool.js'), ...args]);
  assert.deepEqual(JSON.parse(adapter), JSON.parse(execFileSync('lanewise', args)));
});
