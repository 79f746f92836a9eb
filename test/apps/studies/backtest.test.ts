import { backtest, backtestReport, logNormal } from 'mapek';
import { expect, test } from 'vitest';
import { sampler } from '../../../apps/studies/backtest/sample.js';
import { emptySite } from '../../support/history.js';

/** Always expects 100 s, from 85 to 118, and notes how many runs it had learnt when it was asked. */
async function replayed(runs, options) {
  const { history } = await emptySite();
  const base = { application: 'a', resource: 'r', parameters: {}, status: 'succeeded', runtimeS: 100 };
  await history.append(runs.map((run, i) => ({ ...base, key: `${i}`, endedAtS: 1000 * i, ...run })));
  const asked = [];
  let learnt = 0;
  const model = {
    learn: () => learnt++,
    forJob: () => () => (asked.push(learnt), { runtimeS: logNormal(100, 0.1), runs: learnt }),
  };
  return { ...(await backtest({ history, newModel: () => model }, options)), asked, learnt };
}

test('each run is predicted before it is learnt, in order of time', async () => {
  const { asked, applications } = await replayed([{ endedAtS: 9000, runtimeS: 200 }, {}, { runtimeS: 80 }, {}]);
  expect(asked).toEqual([1, 2, 3]);
  expect(applications[0].predictions.map(({ runtimeS }) => runtimeS)).toEqual([80, 100, 200]);
  const { medianError, meanError, bias, coverage, above, baselineError } = applications[0];
  const expected = [0.25, 0.25, 0, 1 / 3, 1 / 3, 0.25].map((value) => expect.closeTo(value));
  expect([medianError, meanError, bias, coverage, above, baselineError]).toEqual(expected);
});

test('a run is not predicted from those that ended after it was submitted', async () => {
  const { asked } = await replayed([{}, ...[5000, 5001, 5002].map((endedAtS) => ({ endedAtS, waitS: 0 }))]);
  expect(asked).toEqual([1, 1, 1]);
});

test('failures and runs of 0 s are learnt but not scored', async () => {
  const result = await replayed([{}, { status: 'failed' }, { runtimeS: 0 }, {}]);
  expect(result).toMatchObject({ learnt: 4, overall: { predicted: 1 } });
});

test('of a large history all is learnt, and a sample predicted that leaves out no application', async () => {
  const runs = Array.from({ length: 2506 }, (_, i) => ({ application: i < 6 ? 'small' : 'large' }));
  const { applications, learnt, asked } = await replayed(runs, { predictions: 50 });
  expect([learnt, ...applications.map(({ predicted }) => predicted)]).toEqual([2506, 45, 5]);
  expect(asked.at(-1)).toBeGreaterThan(2400);
});

test('an empty history or an unknown application is an error', async () => {
  await expect(replayed([])).rejects.toThrow('the history is empty');
  await expect(replayed([{ application: 'sort' }], { application: 'srot' })).rejects.toThrow('did you mean "sort"');
});

test('the report has plots, and shows names as text', async () => {
  const html = await backtestReport(await replayed(Array(5).fill({ application: '<script>x</script>' })));
  // Three plots, each drawn for a desktop and for a phone.
  expect(html.match(/<svg/g)).toHaveLength(6);
  expect(html).not.toMatch(/<script|NaN/);
  expect(await backtestReport(await replayed([{}]))).toContain('No run could be predicted');
});

test('the sample does not fall in step with repeats', () => {
  const isPicked = sampler(new Map([['a', 501]]), 100);
  const picks = Array.from({ length: 501 }, (_, i) => i).filter(() => isPicked('a'));
  expect(picks).toHaveLength(100);
  expect(new Set(picks.map((i) => i % 5)).size).toBe(5);
});

test("the report explains its columns, and its learning curve's ticks differ", async () => {
  const html = await backtestReport(await replayed(Array.from({ length: 9 }, (_, i) => ({ runtimeS: 101 + (i % 2) }))));
  expect(html).toMatch(/above.*the share that took longer.*p95\/p05.*upper end over its lower end/);
  const [curve] = html.slice(html.indexOf('Learning curve')).split('</svg>');
  const ticks = curve.match(/>[\d.]+%</g);
  expect(ticks.length).toBeGreaterThan(2);
  expect(new Set(ticks).size).toBe(ticks.length);
});
