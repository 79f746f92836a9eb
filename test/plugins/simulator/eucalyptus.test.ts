import { describe, expect, it } from 'vitest';
import { replay } from 'mapek/simulator';
import { dataPath, hasData } from '../../support/data.js';

const HOSTS = ['13x24', '7x12', '7x8', '12x8', '31x32', '31x32'];
const traceOf = (i) => dataPath('traces', 'eucalyptus', `DS${i + 1}-trace.txt`);
const replayAll = (options) => Promise.all(HOSTS.map((hosts, i) => replay(traceOf(i), { hosts, ...options })));

// Host-hours and migrations from an independent script.
const NONE = [0, 0, 0, 0, 0, 0];
const TABLE = [
  ['recorded', 'none', [19854.0, 18443.7, 18976.9, 10750.6, 24655.8, 25327.5], NONE],
  ['first-fit', 'none', [12807.4, 15558.4, 10053.6, 9526.1, 17552.9, 19344.6], NONE],
  ['best-fit', 'none', [12809.7, 15117.1, 10409.3, 9369.3, 18073.4, 18573.8], NONE],
  ['first-fit', 'drain', [12159.3, 15238.2, 9909.7, 9526.1, 17151.6, 19202.7], [267, 60, 77, 5, 42, 105]],
  ['best-fit', 'drain', [11849.0, 14979.7, 9904.9, 9369.3, 16903.9, 18432.5], [250, 43, 69, 0, 32, 67]],
];
const REJECTED_IN_DS4 = { recorded: 0, 'first-fit': 20, 'best-fit': 17 };

describe.runIf(hasData('the Eucalyptus traces'))('the Eucalyptus traces', () => {
  it.each(TABLE)('give the reference figures under %s and %s', async (placement, migration, hostHours, migrations) => {
    const results = await replayAll({ placement, migration });
    expect(results.map((result) => Number(result.hostHours.toFixed(1)))).toEqual(hostHours);
    expect(results.map((result) => result.migrations)).toEqual(migrations);
    expect(results.map((result) => result.rejected)).toEqual([0, 0, 0, REJECTED_IN_DS4[placement], 0, 0]);
  });

  it('give the bound of perfect packing', async () => {
    const bounds = (await replayAll({ placement: 'recorded' })).map((result) => Math.round(result.boundHostHours));
    expect(bounds).toEqual([11102, 14158, 9205, 8536, 14531, 16991]);
  });
});
