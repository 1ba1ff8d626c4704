// The page of `lanewise profile --html` in headless Chromium. LANEWISE_SCREENSHOTS names a folder for its picture.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { launchChromium } from './chromium.js';

const NAME = `<img src=x> & "it's".cu`;
const LINES = [
  `// </span></table><script>document.title = "taken" + 'over';</script> &amp; é`,
  '__global__ void turn(const float* from, float* to, int side) {',
  '  __shared__ float tile[32][32];',
  '  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;',
  '  tile[threadIdx.x][threadIdx.y] = from[y * side + x];  // "<script>"',
  '  __syncthreads();',
  '  float value = tile[threadIdx.y][threadIdx.x];',
  '  if (x % 4 == 0) value = value * value + 1;',
  '  to[x * side + y] = value;',
  '}',
];

test('the page shows the source as text, with its findings and the roofline', async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'lanewise-'));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, NAME), `\ufeff${LINES.join('\r\n')}\r\n`);
  const launch = '--device cpu --grid 16,16 --block 32,32 --repeat 5 from=random:262144 to=zeros:262144 side=512';
  execFileSync('lanewise', ['profile', NAME, '--html', 'page.html', ...launch.split(' ')], { cwd: folder });

  const browser = await launchChromium();
  t.after(() => browser.close());
  // The page's own policy would hide a failure to escape.
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, bypassCSP: true });
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(join(folder, 'page.html')).href, { timeout: 120000 });

  assert.equal(requests.length, 1);
  assert.match(await page.title(), /^turn on cpu:0/);
  assert.equal(await page.locator('script, img').count(), 0);
  assert.equal(await page.locator('h2').last().textContent(), NAME);
  assert.deepEqual(await page.locator('.code span').allTextContents(), LINES);
  const slow = await page.locator('tr.slow').allTextContents();
  assert.match(slow[0], /^5.*bank conflicts: 31/);
  assert.match(slow.join('\n'), /^8.*divergent: 100% of branches, penalty 1\.97/m);
  assert.match(slow.at(-1), /^9.*uncoalesced: 100% of requests/);

  const plot = await page.locator('svg').boundingBox();
  const point = await page.locator('svg circle').boundingBox();
  assert.ok(point.x > plot.x && point.x < plot.x + plot.width && point.y > plot.y && point.y < plot.y + plot.height);
  if (process.env.LANEWISE_SCREENSHOTS) {
    await page.screenshot({ path: join(process.env.LANEWISE_SCREENSHOTS, 'profile.png'), fullPage: true });
  }
});
