import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

export const PHONE = { viewport: { width: 360, height: 740 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true };

let browser;
beforeAll(async () => {
  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  // No name resolves, so the browser's own services reach nothing either.
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  browser = await chromium.launch({ executablePath, args });
});
afterAll(() => browser?.close());

/** Opens a page as a new visitor. The test fails if the page throws, breaks its policy or asks another server. */
export async function visit(url, options) {
  const context = await browser.newContext({ viewport: { width: 1200, height: 800 }, locale: 'en-GB', ...options });
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (line) => line.text().includes('Content Security Policy') && faults.push(line.text()));
  page.on('request', (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

/** Presses Tab until the element has the focus. */
export async function tabTo(locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await locator.page().keyboard.press('Tab');
  }
  throw new Error(`Tab does not reach ${locator}`);
}

/** The elements that reach past the screen's edge, and the page itself if its text does. */
export const overflowOf = (page) =>
  page.evaluate(
    (width) =>
      [...document.querySelectorAll('html, body, body :not(svg *)')]
        .filter(
          (element) =>
            (element.matches('html') ? element.scrollWidth : element.getBoundingClientRect().right) > width + 1,
        )
        .map((element) => element.outerHTML.slice(0, 80)),
    page.viewportSize().width,
  );

/** Saves a picture in the folder that MAPEK_SCREENSHOTS names, if it is set. */
export async function screenshot(page, name) {
  const folder = process.env.MAPEK_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
}

/** Does `click`, and gives the name and text of the file that it downloads. */
export async function downloadOf(page, click) {
  const [download] = await Promise.all([page.waitForEvent('download'), click()]);
  const chunks = await (await download.createReadStream()).toArray();
  return { name: download.suggestedFilename(), text: Buffer.concat(chunks).toString() };
}
