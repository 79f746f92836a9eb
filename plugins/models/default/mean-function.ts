import type { Design, FeatureRow } from './design.js';
import { PRIORS } from './priors.js';
import { singly, LatentVariable, latentVariables, namedVariables, type Proposal } from './latent-variable.js';

/** One draw of a mean function: the log of a quantity for each feature row. */
export type Curve = (point: FeatureRow) => number;

/** A parametric family of curves. */
export interface MeanFunction {
  /** A move that is listed twice is made twice as often. */
  moves: Proposal[];
  /** The log-density penalty for each unit of log between the runs and the curve's own level. */
  pull: number;
  /** The curve for the latent variables' current values. */
  curve(): Curve;
}

/** A component of a mean function. `draw` returns its parameters for the latent variables' current values. */
interface Component<T> {
  moves: Proposal[];
  draw(): T;
}

/** An input that trades serial for parallel work leaves the runtime unchanged at this many cores. */
const USUAL_CORES = 32;
const LOG_USUAL_VCPUS = Math.log(4);
/** A lone node that also coordinates does this much work. */
const LONE_WORKER = 0.8;
/** A cliff may lie this far below the least log memory. */
const CLIFF_MARGIN = 0.3;

/** Amdahl's law with a communication cost and a memory cliff, shrunk towards the source tasks. */
export function runtimeMeanFunction(design: Design, sourceCount: number, usesTransfer: LatentVariable): MeanFunction {
  const components = [
    scalingComponent(),
    cliffComponent(design),
    inputComponent(design),
    transferComponent(sourceCount, usesTransfer),
  ] as const;
  return {
    moves: components.flatMap(({ moves }) => moves),
    pull: PRIORS.serial.pull,
    curve() {
      const [scaling, cliff, inputs, transfer] = [
        components[0].draw(),
        components[1].draw(),
        components[2].draw(),
        components[3].draw(),
      ];
      return (point) => logRuntimeAt(point, scaling, cliff, inputs, transfer);
    },
  };
}

function logRuntimeAt(
  point: FeatureRow,
  scaling: Scaling,
  cliff: Cliff,
  inputs: InputEffects,
  transfer?: Transfer,
): number {
  const { nodes, logCores, logVcpus, sourceCurves } = point;
  const namedSize = inputs.namedSizes.length ? inputs.namedSizes[point.named]! : 0;
  const logSize = namedSize + (inputs.size < 0 ? 0 : point.sizes[inputs.size]!);
  let logSerial = -inputs.parallelShare * logSize;
  for (let i = 0; i < inputs.shifts.length; i++) logSerial += inputs.shifts[i]! * point.inputs[i]!;

  const atWork = scaling.extraNodes ? Math.log(Math.max(nodes + scaling.extraNodes, LONE_WORKER) / nodes) : 0;
  const pastKnee = logCores + atWork - scaling.logKnee;
  const parallel = Math.exp(-scaling.power * pastKnee);
  const serial = logSerial ? Math.exp(logSerial) : 1;
  const communication = Math.exp(scaling.logOverhead + pastKnee - scaling.byNode * (logVcpus - LOG_USUAL_VCPUS));
  const time = parallel + serial + communication;
  const rebalanced = (time * (scaling.usualParallel + 1)) / (scaling.usualParallel + serial);
  let y = PRIORS.serial.logSeconds + Math.log(rebalanced) + point.trend;

  if (transfer) {
    const transferred =
      transfer.likeness * sourceCurves[transfer.sourceCurve]! + (1 - transfer.likeness) * sourceCurves.at(-1)!;
    y += transfer.trust * (transferred - y);
  }
  const shortage = cliff.depth ? Math.min(1, (cliff.logWorkingSet + logSize - point.logMemory) / cliff.width) : 0;
  // Spilling slows the parallel work most, since that is what reads the data.
  if (shortage > 0) y += Math.log1p(Math.expm1(cliff.depth * shortage) * Math.sqrt(parallel / time));
  return y + point.inputTrend + namedSize;
}

interface Scaling {
  logKnee: number;
  /** The parallel work on the usual cores, as a share of the serial. */
  usualParallel: number;
  power: number;
  /** -1 where a node only coordinates; above 0 where a small cluster gains from having its data at hand. */
  extraNodes: number;
  logOverhead: number;
  /** Communication grows with the cores at 0, and with the nodes at 1. */
  byNode: number;
}

function scalingComponent(): Component<Scaling> {
  const { knee, power, isPoor } = namedVariables('knee', 'power', 'isPoor');
  const { layout, locality, overhead, byNode } = namedVariables('layout', 'locality', 'overhead', 'byNode');
  const extraNodes = (): number => {
    if (layout.happens(PRIORS.coordinator)) return -1;
    return layout.happens(1 - PRIORS.locality.chance) ? 0 : Math.exp(locality.as(PRIORS.locality));
  };
  return {
    moves: [
      ...singly(knee, knee, power, power, layout, locality, overhead, byNode),
      [isPoor, power],
      [isPoor, power, knee],
      [layout, knee],
      [layout, locality, knee],
      [layout, locality, isPoor],
      [overhead, byNode],
    ],
    draw: () => ({
      logKnee: knee.as(PRIORS.knee),
      usualParallel: Math.exp(knee.as(PRIORS.knee)) / USUAL_CORES,
      power: power.as(isPoor.happens(PRIORS.poorPower.chance) ? PRIORS.poorPower : PRIORS.power),
      extraNodes: extraNodes(),
      logOverhead: overhead.as(PRIORS.overhead),
      byNode: byNode.share,
    }),
  };
}

interface Cliff {
  logWorkingSet: number;
  /** The log of the slowdown, or 0 for no cliff, and the range of log memory over which it sets in. */
  depth: number;
  width: number;
}

function cliffComponent({ memory: [least, most], machine }: Design): Component<Cliff> {
  const { exists, edge, depth, width } = namedVariables('exists', 'edge', 'depth', 'width');
  const chance = machine.knowsMemory ? PRIORS.cliff.chance : PRIORS.cliff.blindChance;
  const whole = [exists, edge, depth, width];
  // The chain starts without a cliff.
  exists.set(1);
  return {
    moves: [whole, whole, whole, ...singly(edge, edge, depth, width)],
    draw: () => ({
      logWorkingSet: least - CLIFF_MARGIN + (most - least + CLIFF_MARGIN) * edge.share,
      depth: exists.happens(chance) ? Math.exp(depth.as(PRIORS.cliffDepth)) : 0,
      width: Math.exp(width.as(PRIORS.cliffWidth)),
    }),
  };
}

interface InputEffects {
  /** Which input measures the data, or -1, and how much more it adds to the parallel work than to the serial. */
  size: number;
  parallelShare: number;
  /** How far each input moves the serial work. */
  shifts: number[];
  /** The log size of each value of a text input. */
  namedSizes: number[];
}

function inputComponent({ sizes, inputs, named }: Design): Component<InputEffects> {
  const { size, parallelShare } = namedVariables('size', 'parallelShare');
  const [shifts, namedSizes] = [latentVariables(inputs.length), latentVariables(named?.width ?? 0)];
  return {
    moves: [
      ...(sizes.length > 1 ? singly(size, size) : []),
      ...(sizes.length || named ? singly(parallelShare) : []),
      ...singly(...shifts, ...namedSizes, ...namedSizes),
    ],
    draw: () => ({
      size: size.pick(sizes.length, 2),
      parallelShare: parallelShare.share,
      // Squared, since most inputs move it hardly at all.
      shifts: shifts.map(({ z }) => PRIORS.serialShift * z * Math.abs(z)),
      namedSizes: namedSizes.map(({ z }) => PRIORS.namedSize * z),
    }),
  };
}

interface Transfer {
  /** The source curve to follow, and its weight against the mean of all source curves. */
  sourceCurve: number;
  likeness: number;
  /** The weight of the source curves against the parametric curve. */
  trust: number;
}

function transferComponent(count: number, usesTransfer: LatentVariable): Component<Transfer | undefined> {
  const { sourceCurve, likeness, trust } = namedVariables('sourceCurve', 'likeness', 'trust');
  return {
    moves: count ? [[sourceCurve, likeness], ...singly(sourceCurve, sourceCurve, likeness, trust)] : [],
    draw() {
      if (!count || usesTransfer.happens(PRIORS.transfer.uselessChance)) return undefined;
      return {
        sourceCurve: sourceCurve.pick(count),
        // Shrink towards the mean when there are too few source curves to show how applications differ.
        likeness: (likeness.as(PRIORS.transfer.likeness) * count) / (count + 2),
        trust: trust.share ** PRIORS.transfer.distrust,
      };
    },
  };
}

/** Each node holds a fixed part and its share of the rest. */
export function memoryMeanFunction(): MeanFunction {
  const shared = new LatentVariable();
  return {
    moves: singly(shared),
    pull: 0,
    curve() {
      const sharedData = Math.exp(shared.as(PRIORS.sharedData));
      return ({ nodes, inputTrend }) => Math.log1p(sharedData / nodes) + inputTrend;
    },
  };
}
