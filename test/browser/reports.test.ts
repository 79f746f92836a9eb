import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { writeSynthetic } from 'mapek/simulator';
import { expect, test } from 'vitest';
import { scratch } from '../support/scratch.js';
import { overflowOf, PHONE, screenshot, visit } from './browser.js';

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** 1,500 runs of one application, and a few of another with a long name. */
function writeRuns(file) {
  const row = (name, i) => `${name},cluster,${600 + (i % 7) * 10},${1.5e9 + 1000 * i},32,2`;
  const rows = Array.from({ length: 1600 }, (_, i) => row(i % 16 ? 'solver' : `long_${'name'.repeat(20)}`, i));
  writeFileSync(file, ['application,resource,runtimeS,endedAtS,memoryGib,peakMemoryGib', ...rows].join('\n'));
}

/** The axis labels that overlap the next one, or lie outside their plot. */
const unreadableLabels = (page) =>
  page.locator('[aria-label$="axis tick label"]:visible').evaluateAll((axes) =>
    axes.flatMap((axis) => {
      const plot = axis.closest('svg').getBoundingClientRect();
      const labels = [...axis.querySelectorAll('text')].map((label) => [
        label.textContent,
        label.getBoundingClientRect(),
      ]);
      const overlap = (a, b) => a.right > b.left && b.right > a.left && a.bottom > b.top + 2 && b.bottom > a.top + 2;
      const isUnreadable = ([, box], i) =>
        box.left < plot.left - 1 || box.right > plot.right + 1 || (labels[i + 1] && overlap(box, labels[i + 1][1]));
      return labels.filter(isUnreadable).map(([text]) => text);
    }),
  );

test.each([
  ['backtest', ['--report']],
  ['advise', ['--html']],
  ['simulate', [inProject('examples/simulation/scenario.json'), '--runs', '2', '--html']],
  ['forecast', [inProject('examples/simulation/workflow.json'), '--deadline', '4200', '--html']],
  ['replay', ['vms.csv', '--hosts', '12x16', '--html']],
  ['fit', ['vms.csv', '--html']],
])("the report of %s fits a desktop and a phone, and its plots' labels can be read", async (command, args) => {
  const cwd = scratch();
  const mapek = (...words) =>
    execFileSync(process.execPath, [inProject('dist/cli.js'), ...words], { cwd, stdio: 'pipe' });
  writeRuns(join(cwd, 'runs.csv'));
  await writeSynthetic(join(cwd, 'vms.csv'), { generator: 'mills-1', count: 10_000 });
  mapek('history', 'import', 'runs.csv');
  mapek(command, ...args, 'report.html');
  for (const [device, options] of Object.entries({ desktop: {}, phone: PHONE })) {
    const page = await visit('about:blank', options);
    await page.setContent(readFileSync(join(cwd, 'report.html'), 'utf8'));
    await screenshot(page, `${command}-${device}`);
    expect(await page.locator('svg:visible').count()).toBeGreaterThan(0);
    // A wide table scrolls within its own box.
    expect((await overflowOf(page)).filter((html) => !/^<t(able|head|body|r|h|d)\b/.test(html))).toEqual([]);
    expect(await unreadableLabels(page), device).toEqual([]);
  }
});
