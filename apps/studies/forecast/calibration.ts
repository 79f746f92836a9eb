import { mean, pluralize, sum } from '../../../core/index.js';
import type { Warn } from '../../../plugins/readers/index.js';
import { summarise } from '../summary.js';
import type { Broker } from './broker.js';
import { groundTruthOf, type PastRun } from './past.js';
import type { MakespanModel } from './variation.js';

const MAX_ITERATIONS = 12;
const RELATIVE_TOLERANCE = 1e-4;
/** The standard deviation of the log makespan that is assumed when there is only one run. */
export const ASSUMED_LOG_SD = 0.2;

/** A real scheduler may beat the broker, but not by this factor. */
const MAX_PLAUSIBLE_SPEEDUP = 2;

/** If any run recorded its makespan, returns those that did, calibrated. Otherwise returns all runs as they are. */
export function calibrateAll(
  runs: PastRun[],
  forecastVms: number,
  brokerFor: (vms: number) => Broker,
  warn: Warn,
): PastRun[] {
  if (!runs.some(({ makespanS }) => makespanS)) return runs;
  return runs.flatMap((run) => {
    const { name, makespanS, vms = forecastVms } = run;
    if (!makespanS) {
      warn(`${name}: left out, since it records no makespan`);
      return [];
    }
    const calibrated = calibrate(run, brokerFor(vms));
    if (run.vms === undefined) {
      warn(
        `${name}: it does not record its VMs (cloud.vms), so it is taken to have had the ${pluralize(vms, 'VM')} of the forecast`,
      );
    }
    if (sum(run.runtimesS) > MAX_PLAUSIBLE_SPEEDUP * sum(calibrated.runtimesS)) {
      warn(
        `${name}: its tasks cannot end within its makespan on ${pluralize(vms, 'VM')}, so their runtimes are scaled down; check both figures`,
      );
    }
    return calibrated;
  });
}

/**
 * Fits the delay for each task with which a replay takes as long as the run did. The delay stands for all that the
 * runtimes leave out: the workflow system's dispatching, and transfers. `broker` has the run's own VMs.
 */
function calibrate(run: PastRun, broker: Broker): PastRun {
  const targetS = run.makespanS!;
  const evaluate = (delayS: number): { delayS: number; makespanS: number } => ({
    delayS,
    makespanS: broker.run(groundTruthOf({ ...run, delayS })).makespanS,
  });
  let low = evaluate(0);
  let high = evaluate(targetS);
  let latest = low;
  // The method of false position, which suits a makespan that is nearly linear in the delay.
  for (let i = 0; i < MAX_ITERATIONS && low.makespanS < targetS; i++) {
    const share = (targetS - low.makespanS) / (high.makespanS - low.makespanS);
    latest = evaluate(low.delayS + share * (high.delayS - low.delayS));
    if (Math.abs(latest.makespanS / targetS - 1) < RELATIVE_TOLERANCE) break;
    if (latest.makespanS < targetS) low = latest;
    else high = latest;
  }
  // Scaling removes the remaining error, as when the real scheduler beat the broker and no delay is needed.
  const scale = targetS / latest.makespanS;
  const scaled = (seconds: number[]): number[] => seconds.map((value) => scale * value);
  return {
    ...run,
    delayS: scale * latest.delayS,
    estimatesS: scaled(run.estimatesS),
    runtimesS: scaled(run.runtimesS),
  };
}

/** Fits a log-normal distribution to the makespans that calibrated runs would have on the VMs of `broker`. */
export function fitMakespans(runs: readonly PastRun[], broker: Broker): MakespanModel {
  const logs = runs.map((run) => Math.log(broker.run(groundTruthOf(run)).makespanS));
  const centre = mean(logs);
  return {
    runs: [...runs],
    logDeviations: logs.map((log) => log - centre),
    logSd: runs.length > 1 ? summarise(logs).sd : ASSUMED_LOG_SD,
  };
}
