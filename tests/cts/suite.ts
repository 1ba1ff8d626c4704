// Loads a checkout of the conformance suite, lists its cases and runs one.
import * as fs from 'node:fs';
import { join, resolve } from 'node:path';
import { buildSync } from 'esbuild';

export type Status = 'pass' | 'fail' | 'skip' | 'out of scope';

export interface Outcome {
  status: Status;
  message: string;
}

export interface Case {
  /** The suite's query for it. */
  name: string;
  file: string;
  test: string;
  run(): Promise<Outcome>;
}

interface SuiteCase {
  id: { test: string[]; params: Record<string, unknown> };
  isUnimplemented: boolean;
  run(recorder: unknown, query: unknown, expectations: []): Promise<void>;
}

interface SuiteResult {
  status: string;
  logs?: { name: string; message: string }[];
}

const OUT_OF_SCOPE = 'out of scope';
/** Files and tests that are about textures or graphics stages. Other such cases show it when they run. */
const GRAPHICS = /texture|dpd[xy]|fwidth|derivatives|fragment|vertex/i;

function filesBelow(folder: string, suffix: string): string[] {
  const names = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => name.endsWith(suffix) && !name.endsWith('.d.ts')).sort();
}

function outcomeOf(name: string, { status, logs = [] }: SuiteResult): Outcome {
  if (status === 'pass') return { status, message: '' };
  const reasons = logs.filter((log) => !/INFO$/.test(log.name));
  if (status !== 'skip') {
    const failure = reasons.find((log) => !/SKIP$/.test(log.name));
    return { status: 'fail', message: `${failure?.name}: ${failure?.message}` };
  }
  const outside = GRAPHICS.test(name) || reasons.some((log) => log.message.includes(OUT_OF_SCOPE));
  return { status: outside ? OUT_OF_SCOPE : 'skip', message: reasons[0]?.message ?? '' };
}

export class Suite {
  private readonly source: string;
  private readonly built: string;

  constructor(checkout: string) {
    this.source = resolve(checkout, 'src');
    this.built = join(__dirname, 'suite', this.source);
    if (!fs.existsSync(this.built)) this.transpile();
    Object.assign(this.load('common/framework/test_config').globalTestConfig, {
      noRaceWithRejectOnTimeout: true,
      subcasesBetweenAttemptingGC: Number.POSITIVE_INFINITY,
    });
    this.useStoredExpectations();
  }

  use(gpu: object): void {
    this.load('common/util/navigator_gpu').setGPUProvider(() => gpu);
  }

  outOfScope = (what: string): Error =>
    new (this.load('common/framework/fixture').SkipTestCase)(`${OUT_OF_SCOPE}: ${what}`);

  /** The cases of "execution" or "validation" in the files whose paths match. */
  *cases(part: string, paths: RegExp): Generator<Case> {
    for (const path of filesBelow(join(this.source, 'webgpu/shader', part), '.spec.ts')) {
      if (GRAPHICS.test(path) || !paths.test(path)) continue;
      const file = `shader/${part}/${path.replace(/\.spec\.ts$/, '')}`;
      for (const test of this.load(`webgpu/${file}.spec`).g.iterate()) {
        for (const each of test.iterate(null) as Iterable<SuiteCase>) {
          if (!each.isUnimplemented && !GRAPHICS.test(String(each.id.test))) yield this.describe(file, each);
        }
      }
    }
  }

  private describe(file: string, each: SuiteCase): Case {
    const { TestQuerySingleCase } = this.load('common/internal/query/query');
    const query = new TestQuerySingleCase('webgpu', file.split('/'), each.id.test, each.id.params);
    const run = async () => {
      const { TestCaseRecorder } = this.load('common/internal/logging/test_case_recorder');
      const result: SuiteResult = { status: 'running' };
      await each.run(new TestCaseRecorder(result, false), query, []);
      return outcomeOf(String(query), result);
    };
    return { name: String(query), file, test: `${file}:${each.id.test}`, run };
  }

  private load(module: string) {
    return require(`${this.built}/${module}.js`);
  }

  private transpile(): void {
    const below = (folder: string, suffix: string) =>
      filesBelow(join(this.source, folder), suffix).map((name) => join(this.source, folder, name));
    buildSync({
      entryPoints: [...below('common', '.ts'), ...below('webgpu', '.ts'), ...below('external', '.js')],
      outbase: this.source,
      outdir: this.built,
      format: 'cjs',
      logLevel: 'error',
      tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
    });
  }

  /** Where a file of expected values is missing, only the list that a case needs is computed, and not all of them. */
  private useStoredExpectations(): void {
    const stored = (path: string) => join(this.source, 'resources/cache', path);
    const load = async (path: string) => new Uint8Array(fs.readFileSync(stored(path)));
    this.load('common/framework/data_cache').dataCache.setStore({ load });

    const { prototype } = this.load('webgpu/shader/execution/expression/case_cache').CaseCache;
    const get = prototype.get;
    const computed = new Map<unknown, unknown>();
    prototype.get = async function (this: { path: string; builders: Record<string, () => unknown> }, name: string) {
      if (fs.existsSync(stored(this.path))) return get.call(this, name);
      const builder = this.builders[name];
      if (!computed.has(builder)) computed.set(builder, builder());
      return computed.get(builder);
    };
  }
}
