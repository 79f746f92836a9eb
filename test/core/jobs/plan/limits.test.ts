import { exactly, logNormal } from 'mapek';
import { expect, test } from 'vitest';
import { learntLimits } from '../../../../core/jobs/plan/limits.js';

const request = { timeS: 86_400, memoryGib: 64 };
const estimate = { runtimeS: logNormal(1000, 0.1), memoryGib: logNormal(4, 0.2), runs: 20, isCalibrated: true };
const killChance = (changes, options) =>
  1 - estimate.memoryGib.cdf(learntLimits({ ...estimate, ...changes }, request, options).memoryGib);

test('the request stands until there is evidence, and where no kill is accepted', () => {
  expect(learntLimits({ ...estimate, runs: 0 }, request)).toEqual(request);
  expect(learntLimits({ ...estimate, runs: 4, isCalibrated: false }, request)).toEqual(request);
  expect(learntLimits(estimate, request, { killShare: 0 })).toEqual(request);
  expect(learntLimits({ ...estimate, memoryGib: undefined }, request).memoryGib).toBe(64);
});

test('the memory limit is within 2% of the least expected allocation over all attempts', () => {
  const allocated = (firstGib) => {
    const peaks = Array.from({ length: 2000 }, (_, i) => estimate.memoryGib.quantile((i + 0.5) / 2000));
    return peaks.reduce(
      (sum, peak) => sum + firstGib + (peak > firstGib ? 2 * firstGib : 0) + (peak > 2 * firstGib ? 64 : 0),
      0,
    );
  };
  const least = Math.min(...Array.from({ length: 40 }, (_, i) => allocated(3 + i / 10)));
  expect(allocated(learntLimits(estimate, request).memoryGib) / least).toBeLessThan(1.02);
});

test('a small peak gets no fixed slack', () => {
  expect(learntLimits({ ...estimate, memoryGib: exactly(0.01) }, request).memoryGib).toBeLessThan(0.012);
});

test("a job that is small beside the site's others is killed less often", () => {
  expect(killChance({ meanGibS: 1e6 })).toBeLessThan(killChance({ meanGibS: 0 }) / 20);
});

test.each([0.02, 0.0001])('the chance of a kill stays under an accepted share of %d', (killShare) => {
  expect(killChance({}, { killShare })).toBeLessThanOrEqual(killShare);
  expect(1 - estimate.runtimeS.cdf(learntLimits(estimate, request, { killShare }).timeS)).toBeLessThan(killShare);
});

test('an estimate that is not calibrated is trusted less', () => {
  expect(killChance({ isCalibrated: false })).toBeLessThan(0.002);
});

test('a wide tail never lifts a limit over the request, and with no request gives no time limit', () => {
  const wide = { ...estimate, runtimeS: logNormal(1000, 3), memoryGib: logNormal(50, 1) };
  expect(learntLimits(wide, request)).toEqual(request);
  expect(learntLimits(wide, {}).timeS).toBeUndefined();
});
