import { randomGamma } from 'd3-random';
import { sum } from '../../../core/index.js';
import type { Boot } from '../../../descriptors/index.js';
import type { Random } from '../../../core/index.js';
import type { Truth } from './broker.js';
import { meanRuntimesS, type PastRun } from './past.js';

/** How runs differ from each other. A run takes the boots of any one past run. */
export type Variation = { meansS: number[]; boots: Boot[][] } & (Uniform | Learnt);

/** Bertot, Genaud and Gossa's model: each task by itself, evenly within this share of its mean. */
interface Uniform {
  perturbation: number;
}

/** Deviations seen in past runs: those that a whole run or a VM shares, as shares of the mean, and each task's own. */
interface Learnt {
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
 * Splits the deviations of two or more runs into those of the run, of the VM and of the task. The mean of a group holds
 * some of its members' own noise, which a draw adds again, so each level is shrunk by what the level below explains.
 */
export function learn(runs: readonly PastRun[], hosts: readonly number[][]): Variation & Learnt {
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
      // A task alone on its VM cannot tell its own deviation from the VM's.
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
    boots: runs.map(({ boots }) => boots),
    ofRuns: ofRuns.map((deviation) => deviation * ofRunsKept),
    ofVms: ofVms.length ? ofVms.map((deviation) => deviation * ofVmsKept) : [0],
    ofTasksS,
    explained: ofVmsKept ** 2,
  };
}

/** Draws one run. */
export function truthOf(variation: Variation, random: Random): Truth {
  const pick = <T>(choices: readonly T[]): T => choices[Math.floor(random() * choices.length)]!;
  const { meansS } = variation;
  const boots = pick(variation.boots);
  if ('perturbation' in variation) {
    const { perturbation } = variation;
    return { boots, runtimeS: (task) => meansS[task]! * Math.max(0, 1 + perturbation * (2 * random() - 1)) };
  }
  // Deviations from the mean of n runs are too small for a new run, and their size is itself uncertain. For normal
  // deviations this scale gives Student's prediction interval.
  const n = variation.ofRuns.length;
  const chiSquared = randomGamma.source(random)((n - 1) / 2, 2)();
  const scale = Math.sqrt((n + 1) / chiSquared);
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
