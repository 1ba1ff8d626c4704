// Runs the `lanewise` program.
import { execFile, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { checkKeys, checkOption, messageOf, RuntimeError, shown } from './errors.js';

/** @import * as api from '../types/index.js' */

/** @typedef {{ error?: Error | null, status: unknown, stdout: Buffer, stderr: Buffer }} Outcome */

const PROGRAM = 'lanewise';
const OPTIONS = ['language', 'entry', 'blocks', 'defines', 'includeDirs', 'overrides', 'faults', 'pedantic'];
const FILE_NAMES = new Map(Object.entries({ cuda: 'kernel.cu', wgsl: 'kernel.wgsl' }));
/** @type {Map<unknown, api.ErrorKind>} */
const KIND_OF_STATUS = new Map([
  [2, 'argument'],
  [3, 'unsupported'],
]);

/**
 * @param {string} file
 * @param {api.CompileOptions} options
 */
function argumentsFor(file, options) {
  checkKeys(options, OPTIONS, 'the compile options');
  const { entry, blocks = [], defines = {}, includeDirs = [], overrides = {}, faults, pedantic } = options;
  for (const [name, list] of Object.entries({ blocks, includeDirs }))
    checkOption(Array.isArray(list), name, 'a list', list);
  for (const [name, values] of Object.entries({ defines, overrides })) {
    checkOption(Object(values) === values && !Array.isArray(values), name, 'an object of names and values', values);
  }
  const hasMacros = !/\.wgsl$/i.test(file);
  checkOption(
    hasMacros || Object.keys(defines).length === 0,
    'defines',
    'left out for WGSL, which has overrides',
    defines,
  );
  const shapes = blocks.map((block) => [block].flat().join('x')).join('+');
  return [
    ...['compile', '--target', shapes ? `wasm:${shapes}` : 'wasm', '-o', '-'],
    ...(entry ? [`--entry=${entry}`] : []),
    ...(faults ? [`--faults=${faults}`] : []),
    ...(pedantic ? ['--pedantic'] : []),
    ...Object.entries(defines).map(([name, value]) => `-D${name}=${value}`),
    ...includeDirs.map((folder) => `-I${resolve(folder)}`),
    ...[file.startsWith('-') ? resolve(file) : file],
    ...Object.entries(overrides).map(([name, value]) => `${name}=${value}`),
  ];
}

/**
 * The program runs in the source's folder, so that messages and the cache see one short name. Relative paths in the
 * environment must then be resolved first.
 * @param {string | undefined} cwd
 */
function spawnOptions(cwd) {
  const env = { ...process.env };
  env.PATH &&= env.PATH.split(delimiter)
    .map((folder) => resolve(folder))
    .join(delimiter);
  env.LANEWISE_CACHE_DIR &&= resolve(env.LANEWISE_CACHE_DIR);
  return { cwd, env, encoding: /** @type {const} */ ('buffer'), maxBuffer: Infinity };
}

/** @param {Outcome} outcome */
function moduleOf({ error, status, stdout, stderr }) {
  if (status === 0) return new Uint8Array(stdout);
  if (error && 'code' in error && error.code === 'ENOENT') {
    const message = `compiling needs the '${PROGRAM}' program, which is not on the PATH; add its folder, build/bin`;
    throw new RuntimeError('unsupported', message, { cause: error });
  }
  const said = stderr?.toString().replace(/^lanewise: |^Run with --help.*/gm, '');
  const message = said?.trim() || `${PROGRAM} failed: ${error?.message ?? 'it was killed'}`;
  const place = /^(.+?):(\d+):(\d+:)? error/m.exec(message);
  const location = place ? { file: place[1], line: Number(place[2]) } : undefined;
  const kind = message.startsWith('cannot read ') ? 'file' : (KIND_OF_STATUS.get(status) ?? 'compile');
  throw new RuntimeError(kind, message, { location });
}

/**
 * @param {string} source
 * @param {api.CompileOptions} options
 */
function writeSource(source, options) {
  if (typeof source !== 'string') throw new RuntimeError('argument', `source must be a string, not ${shown(source)}`);
  checkOption(!/^\S+\.(wgsl|cuh?)$/i.test(source), 'source', "a file's text, since only load() takes a path", source);
  const isWgsl = /@\s*compute\b/.test(source) && !/__global__\s+\w/.test(source.replace(/\/\/.*/g, ''));
  const name = FILE_NAMES.get(options?.language ?? (isWgsl ? 'wgsl' : 'cuda'));
  if (!name) throw new RuntimeError('argument', `language is 'cuda' or 'wgsl', not ${shown(options.language)}`);
  let folder;
  try {
    folder = mkdtempSync(join(tmpdir(), 'lanewise-'));
    writeFileSync(join(folder, name), source);
    return { folder, name };
  } catch (cause) {
    if (folder) rmSync(folder, { recursive: true });
    const message = `cannot write the source for the compiler (${messageOf(cause)}); TMPDIR chooses the folder`;
    throw new RuntimeError('file', message, { cause });
  }
}

/** @type {typeof api.compile} */
export function compile(source, options = {}) {
  const { folder, name } = writeSource(source, options);
  try {
    return { bytes: moduleOf(spawnSync(PROGRAM, argumentsFor(name, options), spawnOptions(folder))) };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/**
 * @param {string} path
 * @param {api.CompileOptions} options
 * @param {string} [folder]
 */
export async function compileFile(path, options = {}, folder = undefined) {
  /** @type {Promise<Outcome>} */
  const outcome = new Promise((settle) => {
    execFile(PROGRAM, argumentsFor(path, options), spawnOptions(folder), (error, stdout, stderr) =>
      settle({ error, status: error ? error.code : 0, stdout, stderr }),
    );
  });
  return moduleOf(await outcome);
}

/**
 * @param {string} source
 * @param {api.CompileOptions} options
 */
export async function compileSource(source, options = {}) {
  const { folder, name } = writeSource(source, options);
  try {
    return await compileFile(name, options, folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
