import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { parseArgs } from 'node:util';
import { deviceLimits, portableLimits } from './device.js';
import { gpuOn } from './provider.js';
import { Session } from './session.js';
import { type Case, type Outcome, type Status, Suite } from './suite.js';
import { Live, Recording, Replaying, type Transport } from './transport.js';

const USAGE = `usage: tests/cts/run CHECKOUT execution|validation [OPTION...]

  --device NAME     cpu (the default), cuda or vulkan
  --files REGEX     only the test files whose paths match
  --sample COUNT    that many cases: one from each file, and the rest at random
  --seed TEXT       chooses the sample (default 1)
  --only REGEX      of those cases, only the ones whose names match
  --log FILE        adds each outcome to FILE, and takes from it the cases that have passed already
  --record FOLDER   writes each case's launches there; 'wgsl_server DEVICE FOLDER/*.requests' runs them without Node
  --replay FOLDER   judges what the device gave for such a recording`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    device: { type: 'string', default: 'cpu' },
    files: { type: 'string', default: '' },
    sample: { type: 'string', default: 'Infinity' },
    seed: { type: 'string', default: '1' },
    only: { type: 'string', default: '' },
    log: { type: 'string' },
    record: { type: 'string' },
    replay: { type: 'string' },
    help: { type: 'boolean' },
  },
});

function digest(text: string): string {
  return createHash('md5').update(text).digest('hex').slice(0, 16);
}

/** A larger sample with the same seed holds every smaller one. */
function sample(cases: Case[], count: number): Case[] {
  const ranked = cases.map((each) => ({ each, rank: digest(options.seed + each.name) }));
  const shuffled = ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).map(({ each }) => each);
  const chosen = new Set(new Map(shuffled.map((each) => [each.file, each])).values());
  for (const each of shuffled) {
    if (chosen.size < count) chosen.add(each);
  }
  return cases.filter((each) => chosen.has(each));
}

/** A replayed case must draw the numbers that it drew when it was recorded. */
function seedRandom(name: string): void {
  let state = Number.parseInt(digest(name).slice(0, 8), 16);
  Math.random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

function transport(): Transport {
  if (options.replay) return new Replaying(options.device, options.replay);
  return options.record ? new Recording(options.device, options.record) : new Live(options.device);
}

function settledOutcomes(): Map<string, Outcome> {
  if (!options.log || !fs.existsSync(options.log)) return new Map();
  const lines = fs.readFileSync(options.log, 'utf8').split('\n').filter(Boolean);
  const latest = new Map<string, Outcome>(lines.map((line) => JSON.parse(line)).map((row) => [row.name, row]));
  return new Map([...latest].filter(([, { status }]) => status === 'pass' || status === 'out of scope'));
}

async function runCase(each: Case, session: Session): Promise<Outcome> {
  const start = performance.now();
  seedRandom(each.name);
  session.begin(digest(each.name));
  const { status, message } = await each.run();
  const seconds = Math.round(performance.now() - start) / 1000;
  if (options.log) {
    fs.appendFileSync(
      options.log,
      `${JSON.stringify({ name: each.name, status, seconds, message: message.slice(0, 4000) })}\n`,
    );
  }
  if (status === 'fail' || status === 'skip')
    console.log(`${status} ${each.name}\n    ${message.slice(0, 300).split('\n', 4).join('\n    ')}`);
  return { status, message };
}

async function main([checkout, part]: string[]): Promise<number> {
  if (options.help || (part !== 'execution' && part !== 'validation')) {
    console.log(USAGE);
    return options.help ? 0 : 2;
  }
  // The suite makes an Error for every check, and filling in their stacks would take most of its time.
  Error.stackTraceLimit = 0;
  // A case whose server has died leaves promises that nobody awaits; it has failed already.
  process.on('unhandledRejection', () => {});
  const suite = new Suite(checkout);
  const session = new Session(transport(), suite.outOfScope);
  suite.use(gpuOn(session, options.record || options.replay ? portableLimits : deviceLimits(session)));

  const all = [...suite.cases(part, new RegExp(options.files))];
  const only = new RegExp(options.only);
  const cases = sample(all, Number(options.sample)).filter((each) => only.test(each.name));
  const files = new Set(cases.map((each) => each.file));
  console.log(`${cases.length} of ${all.length} ${part} cases, from ${files.size} files, on ${options.device}`);

  const settled = settledOutcomes();
  const counts: Record<Status, number> = { pass: 0, fail: 0, skip: 0, 'out of scope': 0 };
  for (const each of cases) counts[(settled.get(each.name) ?? (await runCase(each, session))).status]++;
  const rate = ((100 * counts.pass) / (counts.pass + counts.fail + counts.skip)).toFixed(2);
  console.log(
    `${Object.entries(counts)
      .map(([status, count]) => `${count} ${status}`)
      .join(', ')}: ${rate}% of those in scope pass`,
  );
  return counts.fail === 0 ? 0 : 1;
}

main(positionals).then(process.exit, (error) => {
  console.error(error);
  process.exit(2);
});
