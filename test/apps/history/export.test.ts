import fc from 'fast-check';
import { exportHistory, forgetHistory } from 'mapek';
import { expect, test } from 'vitest';
import { emptySite } from '../../support/history.js';

async function exported(history, options) {
  let text = '';
  for await (const piece of exportHistory(history, options)) text += piece;
  return text;
}

const AWKWARD = [
  '=1+1',
  '@SUM(A1)',
  '-',
  "'",
  "'=",
  '8',
  '1,5',
  '007',
  'true',
  'NA',
  'a,"b"',
  '# x',
  'é',
  'Total',
  '5 MB',
];

function sample(text, parameterName) {
  const amount = fc.double({ min: 0, max: 1e9, noNaN: true });
  const parameters = fc.dictionary(parameterName, fc.oneof(text, amount, fc.integer(), fc.boolean()), { maxKeys: 4 });
  const interval = fc.record({ p05: amount, p50: amount, p95: amount });
  const needed = {
    application: fc.constantFrom(...AWKWARD),
    resource: fc.constantFrom(...AWKWARD),
    parameters,
    status: fc.constantFrom('succeeded', 'failed', 'timeout', 'out-of-memory'),
    runtimeS: amount,
  };
  const optional = {
    ...Object.fromEntries(
      ['peakMemoryGib', 'cpuS', 'waitS', 'bootS', 'transferS', 'cost', 'utility'].map((key) => [key, amount]),
    ),
    ...Object.fromEntries(['version', 'owner', 'jobId', 'descriptor'].map((key) => [key, text])),
    estimate: fc.record({ runtimeS: interval, utility: amount }),
  };
  const run = fc.record({ ...needed, ...optional }, { requiredKeys: Object.keys(needed) });
  return fc.sample(run, 1200).map((one, i) => ({ ...one, key: `k${i}`, endedAtS: 1.7e9 + Math.floor(i / 7) / 4 }));
}

const names = ['dataMb', 'Data MB', 'status', 'a.b', 'constructor', '=x', 'ünï'];

test.each([
  ['jsonl', fc.oneof(fc.constantFrom(...AWKWARD), fc.string()), fc.constantFrom(...names, ' x', 'DATAMB')],
  ['csv', fc.constantFrom(...AWKWARD, 'two\nlines', ' lead'), fc.constantFrom(...names)],
])('what is exported as %s imports as it was', async (format, text, parameterName) => {
  const [from, to] = [await emptySite(), await emptySite()];
  await from.history.append(sample(text, parameterName));
  const file = await exported(from.history, { format });
  expect(await to.load(file)).toMatchObject({ format, problems: [], imported: 1200 });
  expect(await to.runs()).toEqual(await from.runs());
  expect((await from.load(file)).imported).toBe(0);
});

test('in CSV a formula stays text', async () => {
  const { load, history } = await emptySite();
  await load('app,runtime,input.x\n=cmd(),1,-5\n');
  expect(await exported(history, { format: 'csv' })).toContain(",'=cmd(),,unknown,succeeded,1,-5,");
});

test('forgetting needs a filter, and refuses one that is misspelt', async () => {
  const { load, history, runs } = await emptySite();
  await load('app,runtime\na,1\na,2\nb,3\n');
  await expect(forgetHistory(history, { application: undefined })).rejects.toThrow('say which runs');
  await expect(forgetHistory(history, { aplication: 'a' })).rejects.toThrow('did you mean "application"');
  expect(await forgetHistory(history, { all: true, dryRun: true })).toBe(3);
  expect(await forgetHistory(history, { application: 'a' })).toBe(2);
  expect(await runs()).toMatchObject([{ application: 'b' }]);
});
