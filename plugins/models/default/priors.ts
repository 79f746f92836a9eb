/**
 * All that the default model assumes before it has seen a run. Effects are on the natural logarithm of the runtime,
 * so 0.1 is about 10%. A pair of `mean` and `sd` is a normal distribution.
 */
export const PRIORS = {
  /** Start-up and serial work take a minute or two, so a short run is likely all overhead and a long one divides. */
  serial: { logSeconds: 4.3, pull: 1.4 },
  /**
   * The log of the number of cores at which the parallel work takes as long as the serial. A job that offers fewer
   * cores is assumed to need fewer, so the mean is at most the middle of its range.
   */
  knee: { mean: 4.4, sd: 1.7 },
  /** The parallel work falls as cores to this power: about 1, or anything less where it divides badly. */
  power: { mean: 0.95, sd: 0.07 },
  poorPower: { mean: 0.75, sd: 0.22, chance: 0.3 },
  /** The chance that coordinating the others takes up most of one node, and the least share that it then takes. */
  coordinator: { chance: 0.6, minShare: 0.5 },
  /** A small cluster reads more of its data locally, which may be worth some nodes: the log of how many. */
  locality: { mean: 1, sd: 1, chance: 0.2 },
  /** The log of the time lost to communication, as a share of the serial time, at `minCores` past the knee. */
  overhead: { mean: -2.9, sd: 1.7, minCores: 8 },
  /** How far an input moves the serial work apart from the parallel. */
  serialShift: 0.35,
  /** How far the log size of one named input lies from another's. */
  namedSize: 0.65,
  /** Below some total memory a job spills. Where nodes do not give their memory, their price stands in for it. */
  cliff: { chance: 0.4, blindChance: 0.05 },
  /** The logs of the slowdown's log, and of the range of log memory over which it sets in. */
  cliffDepth: { mean: -0.05, sd: 0.5 },
  cliffWidth: { mean: -1.2, sd: 1.1 },
  /** The log of a cliff's greatest position over the measured peak, for a run that used under `fullShare` of its memory. */
  workingSet: { mean: 0, sd: 0.25, fullShare: 0.85 },
  /** The log speed-up as a share of the log of the busy cores, and its sd. Busy cores may spin or share caches. */
  cpuTime: { efficiency: 0.85, sd: 0.04, sdPerLogCore: 0.1 },
  /** For peak memory: the log of the data that the nodes share, against what each holds anyway. */
  sharedData: { mean: 0, sd: 3 },
  /** The power of a node's memory with which the peak grows, as with a garbage collector. Negative draws count as 0. */
  memoryElasticity: { mean: 0.1, sd: 0.2 },

  /** The linear model: each factor's slope on its log, and the sd of its nonlinear part. */
  cores: { mean: 0, sd: 0.1, bend: 0.07 },
  nodeSize: { mean: -0.035, sd: 0.085, bend: 0.02 },
  memory: { mean: -0.04, sd: 0.14, bend: 0.08 },
  /** For memory that is only allocated, on the same machines. Unlike a machine type's, it says nothing of the processor. */
  allocatedMemory: { mean: 0, sd: 0.02, bend: 0.01 },
  price: { mean: -0.08, sd: 0.13, bend: 0.02 },
  gpus: { mean: -0.3, sd: 0.4, bend: 0.1 },
  splits: { mean: 0, sd: 0.1, bend: 0.02 },
  size: { mean: 0.55, sd: 0.22, bend: 0.025 },
  count: { mean: 0.15, sd: 0.22, bend: 0.04 },
  input: { mean: 0, sd: 0.3, bend: 0.04 },
  /** For a tunable parameter, over half its range. */
  tunable: { mean: 0, sd: 0.33, bend: 0.11 },
  /** The spread between the values of a factor that is not a number. */
  levels: {
    resource: 0.05,
    family: 0.09,
    unsizedResource: 0.12,
    tunable: 0.24,
    input: 0.5,
    sizedInput: 0.15,
    zeroInput: 4,
    version: 0.25,
    era: 0.5,
  },
  /** How far one factor changes the effect of another. */
  pairs: { tunable: 0.1, inputAndCores: 0.06, input: 0.05, hardware: 0.015, eraAndResource: 0.3 },

  /** The sd of a cell's random effect, and the sd between its repeats. */
  randomEffect: 0.033,
  repeat: 0.02,
  /** A machine's speed wanders by this much over time, however well a cell's repeats agree. */
  wander: 0.05,
  /** Tunable parameters interact beyond pairs, so the random effect gains this share of the second strongest's sd. */
  higherOrder: 0.25,
  /** The scatter that causes outside the job's description may bring, after one run. More runs soon rule it out. */
  hidden: 0.25,
  /** The share of a single outlying run's deviation that is attributed to noise. */
  accident: 0.4,
  /** The chance that a cell is an outlier, and the least sd of those that are. */
  outlier: { chance: 0.08, sd: 0.4 },
  /**
   * The sds above are themselves uncertain, by these sds of their logs: each alone, all the small ones together, and
   * all those of one tunable parameter together, since most matter little and a few a great deal.
   */
  uncertainty: { main: 0.45, detail: 0.55, roughness: 0.35, tunable: 0.45 },
  /** The sd that is added in the far upper tail, for runs that go wrong in ways that nothing foresees. */
  tail: 0.3,

  transfer: {
    /** The chance that the source tasks are irrelevant. */
    uselessChance: 0.05,
    /** The target differs from the sources' mean as one source does, times this. */
    likeness: { mean: 0.9, sd: 0.4 },
    /**
     * The approximate weight of the parametric curve beside them: `perSd` times the sd by which their shapes differ, up
     * to `max`. `sd` is one pseudo-observation of that difference.
     */
    distrust: { perSd: 0.5, max: 0.6, sd: 0.05 },
    /** The factor on the sds of the terms that they cover, the sd of its log, and the factor on the random effect. */
    left: 0.42,
    leftSd: 0.5,
    randomEffectLeft: 0.45,
  },
  /** Probit of the chance of failure, its slope on log memory, and the spread of each factor's effect. */
  failure: { mean: -1.9, memorySlope: -0.33, sd: 0.62 },
};

export interface Normal {
  mean: number;
  sd: number;
}
