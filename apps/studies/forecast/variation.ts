import { randomGamma, randomNormal } from 'd3-random';
import { sum, type Random } from '../../../core/index.js';
import type { GroundTruth } from './broker.js';
import { meanRuntimesS, groundTruthOf, type PastRun } from './past.js';

/** Student's t has very heavy tails with two runs, so a draw stays within this factor of the median. */
const MAX_FACTOR = 10;

/** A model of how runs differ from each other. */
export type Variation = MakespanModel | TaskModel;

/** A log-normal model of the whole makespan, fitted to calibrated runs. */
export interface MakespanModel {
  runs: PastRun[];
  /** Each run's log makespan on the forecast's VMs, minus the mean of all. */
  logDeviations: number[];
  logSd: number;
}

/** A model of each task's runtime. A draw takes the boots and the delay of one past run. */
type TaskModel = { meansS: number[]; overheads: Pick<PastRun, 'boots' | 'delayS'>[] } & (Uniform | PastDeviations);

/** Bertot, Genaud and Gossa's model: independent runtimes, uniform within this share of their means. */
interface Uniform {
  perturbation: number;
}

/** Past deviations: relative ones that a whole run or a VM shares, and each task's residuals in seconds. */
interface PastDeviations {
  ofRuns: number[];
  ofVms: number[];
  ofTasksS: number[][];
  /** The share of the variance of VMs' speeds that lies between VMs, rather than in their tasks. */
  explained: number;
}

const squares = (values: readonly number[]): number => values.reduce((all, value) => all + value ** 2, 0);
/** The factor that takes `noise` out of a sum of squares. */
const shrinkage = (total: number, noise: number): number => (total > noise ? Math.sqrt(1 - noise / total) : 0);

/**
 * Splits the deviations of two or more runs into those of the run, of the VM and of the task. A group's mean
 * includes its members' noise, which a draw adds again, so each level is shrunk by the variance of the level below.
 */
export function fitTaskModel(runs: readonly PastRun[], hosts: readonly number[][]): TaskModel & PastDeviations {
  const meansS = meanRuntimesS(runs);
  const ofTasksS = meansS.map((): number[] => []);
  const [ofRuns, ofVms]: [number[], number[]] = [[], []];
  let [taskNoise, vmNoise] = [0, 0];
  for (const [j, { runtimesS }] of runs.entries()) {
    const groups = new Map<number, number[]>();
    for (const [task, host] of hosts[j]!.entries()) if (!groups.get(host)?.push(task)) groups.set(host, [task]);
    const deviationOf = (tasks: number[]): number =>
      sum(tasks.map((task) => runtimesS[task]! - meansS[task]!)) / (sum(tasks.map((task) => meansS[task]!)) || 1);
    const ofRun = deviationOf([...meansS.keys()]);
    const vms: number[] = [];
    for (const tasks of groups.values()) {
      const workS = sum(tasks.map((task) => meansS[task]!));
      // With one task on a VM, the task's deviation cannot be separated from the VM's.
      const isShared = tasks.length > 1 && workS > 0;
      const shared = isShared ? deviationOf(tasks) : ofRun;
      const fitted = isShared ? Math.sqrt(tasks.length / (tasks.length - 1)) : 1;
      const ownS = tasks.map((task) => fitted * (runtimesS[task]! - meansS[task]! * (1 + shared)));
      tasks.forEach((task, i) => ofTasksS[task]!.push(ownS[i]!));
      if (isShared) vms.push(shared - ofRun);
      if (isShared) taskNoise += squares(ownS) / workS ** 2;
    }
    ofRuns.push(ofRun);
    if (vms.length > 1) {
      vmNoise += squares(vms) / (vms.length * (vms.length - 1));
      for (const deviation of vms) ofVms.push(deviation * Math.sqrt(vms.length / (vms.length - 1)));
    } else vmNoise += squares(ofTasksS.map((own) => own[j]!)) / (sum(meansS) || 1) ** 2;
  }
  const [ofRunsKept, ofVmsKept] = [shrinkage(squares(ofRuns), vmNoise), shrinkage(squares(ofVms), taskNoise)];
  return {
    meansS,
    overheads: runs.map(({ boots }) => ({ boots })),
    ofRuns: ofRuns.map((deviation) => deviation * ofRunsKept),
    ofVms: ofVms.length ? ofVms.map((deviation) => deviation * ofVmsKept) : [0],
    ofTasksS,
    explained: ofVmsKept ** 2,
  };
}

/** Draws one run. */
export function drawRun(variation: Variation, random: Random): GroundTruth {
  const pick = <T>(choices: readonly T[]): T => choices[Math.floor(random() * choices.length)]!;
  if ('runs' in variation) {
    const { runs, logDeviations, logSd } = variation;
    const j = Math.floor(random() * runs.length);
    const scale = runs.length > 1 ? predictionScale(runs.length, random) * Math.sqrt(1 - 1 / runs.length) : 1;
    const factor = Math.exp(logSd * scale * randomNormal.source(random)()());
    return groundTruthOf(
      runs[j]!,
      Math.min(MAX_FACTOR, Math.max(1 / MAX_FACTOR, factor)) / Math.exp(logDeviations[j]!),
    );
  }
  const { meansS } = variation;
  const { boots, delayS } = pick(variation.overheads);
  if ('perturbation' in variation) {
    const { perturbation } = variation;
    return { boots, delayS, runtimeS: (task) => meansS[task]! * Math.max(0, 1 + perturbation * (2 * random() - 1)) };
  }
  const scale = predictionScale(variation.ofRuns.length, random);
  const ofRun = pick(variation.ofRuns);
  const ofVms: number[] = [];
  return {
    boots,
    runtimeS(task, vm) {
      const shared = ofRun + (ofVms[vm] ??= pick(variation.ofVms));
      return Math.max(0, meansS[task]! + scale * (shared * meansS[task]! + pick(variation.ofTasksS[task]!)));
    },
  };
}

/**
 * Deviations from the mean of `n` runs are too small for a new run, and their size is itself uncertain. Multiplying
 * normal deviations by this random scale gives Student's prediction interval.
 */
function predictionScale(n: number, random: Random): number {
  const chiSquared = randomGamma.source(random)((n - 1) / 2, 2)();
  return Math.sqrt((n + 1) / chiSquared);
}
