// Lends a Chromium page to a Python test: one JSON line in for each call, and one out.
const { readFile } = require('node:fs/promises');
const { createInterface } = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');
const { chromium } = require('playwright-core');

async function main() {
  const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, timezoneId: 'UTC' });
  const patienceMs = Number(process.argv[2]);
  page.setDefaultTimeout(patienceMs);

  const problems = [];
  page.on('pageerror', (error) => problems.push(String(error)));
  page.on('console', (message) => {
    // The browser logs each refusal by the server, and tests ask for some.
    const isRefusal = message.text().startsWith('Failed to load resource');
    if (message.type() === 'error' && !isRefusal) problems.push(message.text());
  });
  page.on('request', (request) => {
    if (!/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url())) problems.push(request.url());
  });

  let held;
  const extras = {
    problems: () => problems,
    goto: async (url) => (await page.goto(url))?.headers(),
    key: (name) => page.keyboard.press(name),
    typeKeys: (text) => page.keyboard.type(text),
    box: (selector) => page.locator(selector).boundingBox(),
    tabTo: async (selector) => {
      await page.locator(selector).waitFor();
      while (!await page.locator(selector).evaluate((element) => element === document.activeElement)) await page.keyboard.press('Tab');
    },
    // The second click comes once `gone` has made way for what was below it.
    slowDoubleClick: async (selector, gone) => {
      await page.click(selector);
      await page.locator(gone).waitFor({ state: 'detached' });
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
    },
    // The next request for `url` waits for letThrough, which returns once the page has seen it end.
    holdBack: async (url) => {
      let hold;
      held = new Promise((resolve) => { hold = resolve; });
      await page.route(url, (route) => hold(route), { times: 1 });
    },
    whenHeld: () => held.then(() => null),
    letThrough: async () => {
      const route = await held;
      await route.continue();
      await (await route.request().response())?.finished();
      await page.evaluate(() => fetch('icon.svg').then(() => null));
    },
    texts: (selector) => page.locator(selector).allInnerTexts(),
    download: async (selector) => {
      const [download] = await Promise.all([page.waitForEvent('download'), page.click(selector)]);
      return readFile(await download.path(), 'utf8');
    },
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const [method, ...args] = JSON.parse(line);
    try {
      // Some calls, such as evaluate, have no time limit of their own.
      const value = await Promise.race([
        extras[method] ? extras[method](...args) : page[method](...args),
        sleep(patienceMs + 1000, null, { ref: false }).then(() => Promise.reject(new Error(`${method} hangs`))),
      ]);
      console.log(JSON.stringify({ value: Buffer.isBuffer(value) ? null : value }));
    } catch (error) {
      console.log(JSON.stringify({ error: String(error) }));
    }
  }
  await browser.close();
}

main();
