// Headless Chromium for the tests of pages. CHROMIUM names the browser. Importing this skips a test that has none.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ROOT } from './support.js';

const SKIPPED = 77;

const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium'));
const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
if (!executablePath || !existsSync(join(ROOT, 'node_modules/playwright-core'))) {
  console.log('skipped: this needs Chromium and `npm ci`');
  process.exit(SKIPPED);
}

export async function launchChromium() {
  const { chromium } = await import('playwright-core');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}
