import { intervalOfSorted } from '../../distributions.js';
import type { JobState } from '../../knowledge/job-state.js';
import { mean } from '../../statistics.js';
import { budgetSpent, energyKwh, fitsWithin, sizeOf, type CostUnit } from '../cost.js';
import { jobRuntimeS } from '../execute/job-view.js';
import type { UtilityEvaluator } from '../plan/evaluator.js';
import type { Candidate } from '../plan/plan.js';
import type { DryRunCandidate, IntervalWithMean } from './result.js';

type Draw = Record<'runtimeS' | 'timeS' | 'cost' | 'energyKwh' | 'attempts', number> & { succeeded: boolean };

/** Collects the ended jobs of one candidate's draws, and gives their statistics. */
export function summarise(
  { configuration, utility }: Candidate,
  { deadline, budget }: UtilityEvaluator,
  costUnit: CostUnit,
): { add(job: JobState): void; result(): DryRunCandidate } {
  const all: Draw[] = [];
  const sorted = (draws: Draw[], key: Exclude<keyof Draw, 'succeeded'>): number[] => [
    ...Float64Array.from(draws, (draw) => draw[key])
      .filter((value) => !Number.isNaN(value))
      .sort(),
  ];
  return {
    add: (job) => void all.push(measure(job, costUnit)),
    result() {
      const good = all.filter(({ succeeded }) => succeeded);
      const timed = good.length ? good : all;
      const [timeS, cost, energy] = [sorted(timed, 'timeS'), sorted(all, 'cost'), sorted(all, 'energyKwh')];
      return {
        configuration,
        utility,
        runtimeS: spread(sorted(timed, 'runtimeS')),
        timeS: spread(timeS),
        cost: cost.length ? spread(cost) : undefined,
        energyKwh: energy.length ? spread(energy) : undefined,
        success: good.length / all.length,
        withinDeadline: deadline && good.filter((draw) => draw.timeS <= deadline.withinS).length / all.length,
        withinBudget:
          budget && cost.filter((amount) => fitsWithin(0, { amount, limit: budget.cost })).length / all.length,
        meanAttempts: mean(all.map(({ attempts }) => attempts)),
        samples: { timeS, cost },
      };
    },
  };
}

function measure(job: JobState, costUnit: CostUnit): Draw {
  const { attempts } = job;
  let energy = 0;
  for (const { configuration, parts } of attempts) {
    for (const { runtimeS = 0 } of parts) energy += energyKwh(sizeOf(configuration), runtimeS);
  }
  return {
    succeeded: job.status === 'succeeded',
    runtimeS: jobRuntimeS(job) ?? 0,
    timeS: job.endedAtS! - job.submittedAtS,
    cost: costUnit === 'price' && attempts.some(({ cost }) => cost === undefined) ? NaN : budgetSpent(attempts),
    energyKwh: energy,
    attempts: attempts.length,
  };
}

const spread = (sorted: number[]): IntervalWithMean => ({ mean: mean(sorted), ...intervalOfSorted(sorted) });
