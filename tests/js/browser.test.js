// The page of examples/web in headless Chromium. LANEWISE_SCREENSHOTS names a folder for pictures of it.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchChromium } from './chromium.js';
import { ROOT } from './support.js';

const FRAMES = 30;

async function openPage(browser, url) {
  const page = await browser.newPage({ viewport: { width: 960, height: 540 } });
  page.setDefaultTimeout(120000);
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  // Keeps one frame's pixels, which depend on neither the clock nor the workers.
  await page.addInitScript((wanted) => {
    const { putImageData } = CanvasRenderingContext2D.prototype;
    let frame = 0;
    CanvasRenderingContext2D.prototype.putImageData = function (image, x, y) {
      if (++frame === wanted) window.kept = image.data.slice();
      putImageData.call(this, image, x, y);
    };
  }, FRAMES);
  await page.goto(url);
  return { page, problems };
}

/** The kept frame's digest, and how many of its pixels have ink. */
async function summarize() {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', window.kept)).join();
  return { digest, inked: window.kept.filter((level, index) => index % 4 === 0 && level > 60).length };
}

test('the page', async (t) => {
  const server = spawn(process.execPath, [join(ROOT, 'examples/web/serve.js'), '0'], { stdio: ['ignore', 'pipe', 2] });
  t.after(() => server.kill());
  const [greeting] = await Promise.race([once(server.stdout, 'data'), once(server, 'exit')]);
  const [site] = /http:\S+/.exec(greeting);
  const browser = await launchChromium();
  t.after(() => browser.close());

  const digests = [];
  for (const workers of [0, 2]) {
    await t.test(`runs with ${workers} workers`, async () => {
      const { page, problems } = await openPage(browser, `${site}?workers=${workers}`);
      await page.waitForFunction(() => window.kept || document.getElementById('problem').textContent);
      assert.deepEqual(problems, []);
      const { digest, inked } = await page.evaluate(summarize);
      assert.ok(inked > 3000, `${inked} pixels have ink`);
      digests.push(digest);
      assert.equal(page.workers().length, workers);
      await page.locator('#rate', { hasText: /^\d+$/ }).waitFor();
      const folder = process.env.LANEWISE_SCREENSHOTS;
      if (folder) await page.screenshot({ path: join(folder, `workers-${workers}.png`) });
      await page.close();
    });
  }
  await t.test('shows the same picture either way', () => assert.equal(digests[0], digests[1] ?? null));

  await t.test('explains what a browser cannot do', async () => {
    const page = await browser.newPage();
    await page.route(site, (route) => route.fulfill({ contentType: 'text/html', body: 'No isolation headers' }));
    await page.goto(site);
    const messages = await page.evaluate(async () => {
      const { KernelRuntime } = await import('/lanewise/browser.js');
      const attempts = [
        async () => new KernelRuntime({ workers: 1 }),
        () => new KernelRuntime().load('__global__ void f() {}'),
        async () => (await new KernelRuntime().load('kernels/fluid.paint.wasm')).interface.entry,
      ];
      return Promise.all(attempts.map((attempt) => attempt().catch((error) => error.message)));
    });
    assert.match(messages[0], /Cross-Origin-Opener-Policy/);
    assert.match(messages[1], /--target wasm/);
    assert.equal(messages[2], 'paint');
  });
});
