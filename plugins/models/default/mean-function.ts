import type { Design, FeatureRow } from './design.js';
import { PRIORS } from './priors.js';
import type { TransferPrior } from './transfer-prior.js';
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
interface Component<T, Given = void> {
  moves: Proposal[];
  draw(given: Given): T;
}

/** An input that trades serial for parallel work leaves the runtime unchanged at this many cores. */
const USUAL_CORES = 32;
const LOG_USUAL_VCPUS = Math.log(4);
/** A lone node that also coordinates does this much work. */
const LONE_WORKER = 0.8;
/** A cliff may lie this far below the least log memory. */
const CLIFF_MARGIN = 0.3;

/** A run whose data fitted in memory, and the log of the share of memory that it used. */
export interface WorkingSet {
  point: FeatureRow;
  logUsedShare: number;
}

/** Amdahl's law with a communication cost and a memory cliff, shrunk towards the source tasks. */
export function runtimeMeanFunction(
  design: Design,
  sources: TransferPrior | undefined,
  usesTransfer: LatentVariable,
  workingSet: WorkingSet | undefined,
): MeanFunction {
  const scaling = scalingComponent(design);
  const cliff = cliffComponent(design, workingSet);
  const inputs = inputComponent(design);
  const transfer = transferComponent(sources, usesTransfer);
  return {
    moves: [scaling, cliff, inputs, transfer].flatMap(({ moves }) => moves),
    pull: PRIORS.serial.pull,
    curve() {
      const effects = inputs.draw();
      const drawn = { scaling: scaling.draw(), cliff: cliff.draw(effects), inputs: effects, transfer: transfer.draw() };
      return (point) => logRuntimeAt(point, drawn);
    },
  };
}

interface CurveParameters {
  scaling: Scaling;
  cliff: Cliff;
  inputs: InputEffects;
  transfer: Transfer | undefined;
}

const logNamedSize = ({ named }: FeatureRow, { namedSizes }: InputEffects): number =>
  namedSizes.length ? namedSizes[named]! : 0;

const logDataSize = (point: FeatureRow, inputs: InputEffects): number =>
  logNamedSize(point, inputs) + (inputs.size < 0 ? 0 : point.sizes[inputs.size]!);

function logRuntimeAt(point: FeatureRow, { scaling, cliff, inputs, transfer }: CurveParameters): number {
  const { nodes, logCores, logVcpus, sourceCurves } = point;
  const logSize = logDataSize(point, inputs);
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
  return y + point.inputTrend + logNamedSize(point, inputs);
}

interface Scaling {
  logKnee: number;
  /** The parallel work on the usual cores, as a share of the serial. */
  usualParallel: number;
  power: number;
  /** Down to -1 where a node coordinates; above 0 where a small cluster gains from having its data at hand. */
  extraNodes: number;
  logOverhead: number;
  /** Communication grows with the cores at 0, and with the nodes at 1. */
  byNode: number;
}

function scalingComponent({ midLogCores }: Design): Component<Scaling> {
  const kneePrior = { ...PRIORS.knee, mean: Math.min(PRIORS.knee.mean, midLogCores) };
  const { knee, power, isPoor } = namedVariables('knee', 'power', 'isPoor');
  const { layout, locality, overhead, byNode } = namedVariables('layout', 'locality', 'overhead', 'byNode');
  const extraNodes = (): number => {
    const { chance, minShare } = PRIORS.coordinator;
    if (layout.happens(chance)) return -1 + ((1 - minShare) * layout.share) / chance;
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
      logKnee: knee.as(kneePrior),
      usualParallel: Math.exp(knee.as(kneePrior)) / USUAL_CORES,
      power: power.as(isPoor.happens(PRIORS.poorPower.chance) ? PRIORS.poorPower : PRIORS.power),
      extraNodes: extraNodes(),
      logOverhead: overhead.as(PRIORS.overhead) - Math.log1p(PRIORS.overhead.minCores / Math.exp(knee.as(kneePrior))),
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

function cliffComponent(
  { memory: [least, most], machine }: Design,
  workingSet?: WorkingSet,
): Component<Cliff, InputEffects> {
  const { exists, edge, depth, width, slack } = namedVariables('exists', 'edge', 'depth', 'width', 'slack');
  const chance = machine.knowsMemory ? PRIORS.cliff.chance : PRIORS.cliff.blindChance;
  const whole = [exists, edge, depth, width, slack];
  // The cliff cannot lie much above a measured peak.
  const highestEdge = (inputs: InputEffects): number => {
    if (!workingSet) return Infinity;
    const { point, logUsedShare } = workingSet;
    return point.logMemory + logUsedShare - logDataSize(point, inputs) + slack.as(PRIORS.workingSet);
  };
  // The chain starts without a cliff.
  exists.set(1);
  return {
    moves: [whole, whole, whole, ...singly(edge, edge, depth, width)],
    draw: (inputs) => ({
      logWorkingSet: Math.min(least - CLIFF_MARGIN + (most - least + CLIFF_MARGIN) * edge.share, highestEdge(inputs)),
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

function transferComponent(
  sources: TransferPrior | undefined,
  usesTransfer: LatentVariable,
): Component<Transfer | undefined> {
  const { count = 0, distrust = 0 } = sources ?? {};
  const { sourceCurve, likeness, trust } = namedVariables('sourceCurve', 'likeness', 'trust');
  return {
    moves: count ? [[sourceCurve, likeness], ...singly(sourceCurve, sourceCurve, likeness, trust)] : [],
    draw() {
      if (!count || usesTransfer.happens(PRIORS.transfer.uselessChance)) return undefined;
      return {
        sourceCurve: sourceCurve.pick(count),
        // Shrink towards the mean when there are too few source curves to show how applications differ.
        likeness: (likeness.as(PRIORS.transfer.likeness) * count) / (count + 2.5),
        trust: trust.share ** distrust,
      };
    },
  };
}

/** Each node holds a fixed part and its share of the data. Some programs also take more memory when more is offered. */
export function memoryMeanFunction(): MeanFunction {
  const { shared, elastic } = namedVariables('shared', 'elastic');
  return {
    moves: singly(shared, elastic),
    pull: 0,
    curve() {
      const sharedData = Math.exp(shared.as(PRIORS.sharedData));
      const elasticity = Math.max(0, elastic.as(PRIORS.memoryElasticity));
      return ({ nodes, logMemory, inputTrend }) =>
        Math.log1p(sharedData / nodes) + elasticity * (logMemory - Math.log(nodes)) + inputTrend;
    },
  };
}
