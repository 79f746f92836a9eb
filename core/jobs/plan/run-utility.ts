import type { Configuration } from '../../knowledge/configuration.js';
import type { Run } from '../../knowledge/run.js';
import { coreHours, energyKwh, sizeOf } from '../cost.js';
import { sigmoidUtility, type RunOutcome, type Utility } from './utility.js';

/** A free resource is compared by its core-hours at this price, so that its candidates do not all tie at 0. */
const NOMINAL_PRICE = 1e-9;

/** The utility's loss for an outcome. It overwrites `outcome.cost`. */
export function lossOfOutcome(
  utility: Utility,
  outcome: RunOutcome,
  configuration: Configuration,
  memoryFactor = 1,
): number {
  const size = sizeOf(configuration);
  if (outcome.cost === 0) outcome.cost = NOMINAL_PRICE * (size.splits ?? 1) * coreHours(size, outcome.runtimeS);
  outcome.cost *= memoryFactor;
  return utility.loss(outcome, configuration);
}

/** The utility of a run as it turned out, on the scale of the plan whose least loss was `leastLoss`. */
export function utilityOfRun(
  utility: Utility,
  run: Run,
  { leastLoss, waves = 1 }: { leastLoss: number; waves?: number },
): number {
  if (run.status !== 'succeeded') return 0;
  const { runtimeS, mergeS = 0, waitS = 0, bootS = 0, transferS = 0 } = run;
  const [size, partS] = [sizeOf(run), runtimeS - mergeS];
  const seconds = (size.splits ?? 1) * partS + mergeS / size.nodes;
  const timeS = waitS + bootS + transferS + waves * partS + mergeS;
  const outcome = {
    timeS,
    runtimeS,
    waitS,
    cost: run.cost ?? coreHours(size, seconds),
    energyKwh: energyKwh(size, seconds),
  };
  return utility.satisfaction?.(outcome) ?? sigmoidUtility(lossOfOutcome(utility, outcome, run), leastLoss);
}
