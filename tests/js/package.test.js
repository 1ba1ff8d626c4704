// The package as npm installs it, and the tutorial's programs run against that.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT, scratchFolder } from './support.js';

const folder = scratchFolder();
const run = (program, ...args) => execFileSync(program, args, { cwd: folder, encoding: 'utf8', stdio: 'pipe' });

const tarball = run('npm', 'pack', '--silent', join(ROOT, 'js')).trim();
run('npm', 'install', '--offline', '--no-audit', '--no-fund', '--prefix', folder, `./${tarball}`);

test('it brings its types and no other package', () => {
  assert.deepEqual(
    readdirSync(join(folder, 'node_modules')).filter((name) => name[0] !== '.'),
    ['lanewise'],
  );
  assert.match(readFileSync(join(folder, 'node_modules/lanewise/types/index.d.ts'), 'utf8'), /class KernelRuntime/);
});

test('it runs a kernel on workers, and lets Node exit', () => {
  const program = `
    import { KernelRuntime } from 'lanewise';
    const runtime = new KernelRuntime({ workers: 2 });
    const ids = await runtime.load('__global__ void ids(int* out) { out[global_id_x] = blockIdx.x; }');
    const out = runtime.alloc('i32', 6);
    await ids.launchAsync({ grid: 3, block: 2 }, out);
    console.log(out.read().join());`;
  assert.equal(run(process.execPath, '--input-type=module', '-e', program), '0,0,1,1,2,2\n');
});

test('the tutorial prints what it says', () => {
  const page = readFileSync(join(ROOT, 'docs/javascript.md'), 'utf8');
  for (const [, name, text] of page.matchAll(/^`([\w.]+)`:\n\n```\w+\n(.*?)^```/gms))
    writeFileSync(join(folder, name), text);
  const sessions = [...page.matchAll(/^```console\n(.*?)^```/gms)];
  assert.ok(sessions.length >= 3);
  for (const [, session] of sessions) {
    for (const [, command, output] of session.matchAll(/^\$ (.*)\n((?:[^$].*\n)*)/gm)) {
      assert.equal(run('sh', '-c', command), output, command);
    }
  }
});
