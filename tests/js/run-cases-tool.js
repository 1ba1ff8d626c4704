#!/usr/bin/env node
// Does what `lanewise run FILE --json ...` does, through the JavaScript package, so that kernel cases written for the
// command line can run on WebAssembly. Buffers need a type prefix. LANEWISE_WORKERS sets the number of workers,
// and LANEWISE_ANY_BLOCK tests the code that serves any block.
import { readFile } from 'node:fs/promises';
import { parseArgs } from 'node:util';
import { KernelRuntime, RuntimeError } from '../../js/src/index.js';

const STATUS = { unsupported: 3, 'out-of-memory': 3 };
const text = { type: 'string' };
const flag = { type: 'boolean' };
const OPTIONS = {
  ...{ device: text, entry: text, grid: text, threads: text, block: text, shared: text, faults: text },
  ...{ json: flag, pedantic: flag, 'strict-float': flag },
  define: { ...text, short: 'D', multiple: true, default: [] },
  include: { ...text, short: 'I', multiple: true, default: [] },
};
const FILLS = { zeros: () => 0, ones: () => 1, iota: (index) => index };

function parseNumber(word) {
  const number = word === 'nan' ? Number.NaN : Number(word.replace('inf', 'Infinity'));
  return /^-?\d+$/.test(word) && !Number.isSafeInteger(number) ? BigInt(word) : number;
}

function makeBuffer(runtime, value) {
  const [type, contents, count] = value.split(':');
  if (count === undefined) return runtime.upload(contents.split(',').map(parseNumber), type);
  const buffer = runtime.alloc(type, Number(count));
  const step = 1 << 20;
  for (let start = 0; contents !== 'zeros' && start < buffer.length; start += step) {
    const length = Math.min(step, buffer.length - start);
    buffer.write(
      Array.from({ length }, (_, index) => FILLS[contents](start + index)),
      start,
    );
  }
  return buffer;
}

/** Stores `a.b[2]=1` as `{ a: { b: [, , 1] } }`. */
function assign(values, path, value) {
  const [key, ...rest] = path;
  values[key] = rest.length === 0 ? value : assign(values[key] ?? (/^\d/.test(rest[0]) ? [] : {}), rest, value);
  return values;
}

function printable(value) {
  if (typeof value === 'bigint' || Number.isFinite(value)) return Object.is(value, -0) ? '-0.0' : String(value);
  if (typeof value === 'boolean' || value === null) return String(value);
  return Number.isNaN(value) ? '"nan"' : value > 0 ? '"inf"' : '"-inf"';
}

/** A WGSL file's plain numbers are overrides if the file declares them so. */
async function load(runtime, file, flags, assignments) {
  const source = await readFile(file, 'utf8');
  const isOverride = ([name]) => file.endsWith('.wgsl') && new RegExp(`\\boverride\\s+${name}\\b`).test(source);
  return runtime.load(file, {
    entry: flags.entry,
    blocks: process.env.LANEWISE_ANY_BLOCK || !flags.block ? [] : [flags.block.split(',').map(Number)],
    faults: flags.faults,
    pedantic: flags.pedantic,
    includeDirs: flags.include,
    defines: Object.fromEntries(flags.define.map((macro) => [...macro.split('='), 1])),
    overrides: Object.fromEntries(assignments.filter(isOverride)),
  });
}

async function run() {
  const { values: flags, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  const [verb, file, ...words] = positionals;
  if (verb !== 'run') throw new RuntimeError('unsupported', `the JavaScript package cannot ${verb}`);
  const assignments = words.map((word) => word.split('='));
  const workers = Number(process.env.LANEWISE_WORKERS ?? 0);
  const runtime = new KernelRuntime({ workers, print: (printed) => process.stderr.write(printed) });
  const kernel = await load(runtime, file, flags, assignments);

  const given = {};
  for (const [name, value] of assignments) {
    const parsed = value.includes(':') ? makeBuffer(runtime, value) : value.split(',').map(parseNumber);
    assign(given, name.match(/\w+/g), parsed.length === 1 && Array.isArray(parsed) ? parsed[0] : parsed);
  }
  const args = [];
  const constants = {};
  const outputs = [];
  for (const { name, kind, writable } of kernel.interface.parameters) {
    const value = given[name];
    const isBuffer = value?.byteLength !== undefined;
    if (kind !== 'variable') args.push(isBuffer ? value.as('bytes') : value);
    else if (isBuffer) kernel.variable(name).write(value.as('bytes').read().buffer);
    else if (value !== undefined) constants[name] = value;
    if (writable && kind !== 'value') outputs.push([name, kind === 'variable' ? kernel.variable(name) : value]);
  }

  const [grid, threads, block] = [flags.grid, flags.threads, flags.block].map((sizes) => sizes?.split(',').map(Number));
  let result = null;
  if (kernel.interface.result) result = kernel.call(...args);
  else await kernel.launchAsync({ grid, threads, block, shared: Number(flags.shared ?? 0), constants }, ...args);
  const buffers = outputs.map(([name, buffer]) => `"${name}": [${Array.from(buffer.read(), printable)}]`);
  console.log(`{"buffers": {${buffers}}, "return": ${printable(result)}}`);
}

try {
  await run();
} catch (error) {
  if (!(error instanceof RuntimeError)) throw error;
  console.error(error.message);
  process.exitCode = STATUS[error.kind] ?? 1;
}
