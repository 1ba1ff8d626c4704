import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { KernelRuntime, RuntimeError } from '../../js/src/index.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** A new runtime with one kernel in it. */
export async function loaded(source, runtimeOptions, compileOptions) {
  const runtime = new KernelRuntime(runtimeOptions);
  return { runtime, kernel: await runtime.load(source, compileOptions) };
}

/** A kernel that returns a value, as a function. */
export async function asFunction(source) {
  const { kernel } = await loaded(source);
  return kernel.call.bind(kernel);
}

/** For `assert.throws` and `assert.rejects`. */
export function refusal(kind, pattern) {
  return (error) => {
    assert.ok(error instanceof RuntimeError, error);
    assert.match(error.message, pattern);
    assert.equal(error.kind, kind);
    return true;
  };
}

export function assertHolds(buffer, expected) {
  assert.deepEqual([...buffer.read()], [...expected]);
}

export function tabulate(length, valueAt) {
  return Array.from({ length }, (_, index) => valueAt(index));
}

/** A seeded source of whole numbers below a bound. */
export function seededRandom(seed) {
  let state = seed;
  return (bound = 2 ** 32) => {
    state = (Math.imul(state, 747796405) + 2891336453) >>> 0;
    return (Math.imul(state ^ (state >>> 15), 277803737) >>> 0) % bound;
  };
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'lanewise-test-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  return folder;
}
