import type { Design, Place } from './design.js';
import { PRIORS } from './priors.js';
import { singly, Unknown, unknowns, unknownsNamed, type Move } from './unknown.js';

/** One hypothesis: the log of a quantity at each place. */
export type Curve = (place: Place) => number;

/** A family of curves that physics suggests. */
export interface Law {
  /** A move that is listed twice is made twice as often. */
  moves: Move[];
  /** How strongly a curve's own level is believed, for each unit of log that the runs lie from it. */
  pull: number;
  /** The curve at the unknowns' present values. */
  curve(): Curve;
}

/** A part of a law, and what it comes to at its unknowns' present values. */
interface Part<T> {
  moves: Move[];
  draw(): T;
}

/** The cores at which an input leaves the runtime as it is when it trades serial work for parallel. */
const USUAL_CORES = 32;
const LOG_USUAL_VCPUS = Math.log(4);
/** A lone node that also coordinates does this much work. */
const LONE_WORKER = 0.8;
/** A cliff may lie this far below the least log memory. */
const CLIFF_MARGIN = 0.3;

/** Amdahl's law with a cost of communication and a memory cliff, drawn towards what other applications do. */
export function runtimeLaw(design: Design, lessonCount: number, usesDonors: Unknown): Law {
  const parts = [scalingPart(), cliffPart(design), inputPart(design), transferPart(lessonCount, usesDonors)] as const;
  return {
    moves: parts.flatMap(({ moves }) => moves),
    pull: PRIORS.serial.pull,
    curve() {
      const [scaling, cliff, inputs, transfer] = [parts[0].draw(), parts[1].draw(), parts[2].draw(), parts[3].draw()];
      return (place) => logRuntimeAt(place, scaling, cliff, inputs, transfer);
    },
  };
}

function logRuntimeAt(place: Place, scaling: Scaling, cliff: Cliff, inputs: Inputs, transfer?: Transfer): number {
  const { nodes, logCores, logVcpus, lessons } = place;
  const namedSize = inputs.namedSizes.length ? inputs.namedSizes[place.named]! : 0;
  const logSize = namedSize + (inputs.size < 0 ? 0 : place.sizes[inputs.size]!);
  let logSerial = -inputs.parallelShare * logSize;
  for (let i = 0; i < inputs.shifts.length; i++) logSerial += inputs.shifts[i]! * place.inputs[i]!;

  const atWork = scaling.extraNodes ? Math.log(Math.max(nodes + scaling.extraNodes, LONE_WORKER) / nodes) : 0;
  const pastKnee = logCores + atWork - scaling.logKnee;
  const parallel = Math.exp(-scaling.power * pastKnee);
  const serial = logSerial ? Math.exp(logSerial) : 1;
  const communication = Math.exp(scaling.logOverhead + pastKnee - scaling.byNode * (logVcpus - LOG_USUAL_VCPUS));
  const time = parallel + serial + communication;
  const rebalanced = (time * (scaling.usualParallel + 1)) / (scaling.usualParallel + serial);
  let y = PRIORS.serial.logSeconds + Math.log(rebalanced) + place.trend;

  if (transfer) {
    const taught = transfer.likeness * lessons[transfer.lesson]! + (1 - transfer.likeness) * lessons.at(-1)!;
    y += transfer.trust * (taught - y);
  }
  const shortage = cliff.depth ? Math.min(1, (cliff.logWorkingSet + logSize - place.logMemory) / cliff.width) : 0;
  // Spilling slows the parallel work most, since that is what reads the data.
  if (shortage > 0) y += Math.log1p(Math.expm1(cliff.depth * shortage) * Math.sqrt(parallel / time));
  return y + place.inputTrend + namedSize;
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

function scalingPart(): Part<Scaling> {
  const { knee, power, isPoor } = unknownsNamed('knee', 'power', 'isPoor');
  const { layout, locality, overhead, byNode } = unknownsNamed('layout', 'locality', 'overhead', 'byNode');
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

function cliffPart({ memory: [least, most], gauge }: Design): Part<Cliff> {
  const { exists, edge, depth, width } = unknownsNamed('exists', 'edge', 'depth', 'width');
  const chance = gauge.knowsMemory ? PRIORS.cliff.chance : PRIORS.cliff.blindChance;
  const whole = [exists, edge, depth, width];
  // Sampling starts without one.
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

interface Inputs {
  /** Which input measures the data, or -1, and how much more it adds to the parallel work than to the serial. */
  size: number;
  parallelShare: number;
  /** How far each input moves the serial work. */
  shifts: number[];
  /** The log size of each value of a text input. */
  namedSizes: number[];
}

function inputPart({ sizes, inputs, named }: Design): Part<Inputs> {
  const { size, parallelShare } = unknownsNamed('size', 'parallelShare');
  const [shifts, namedSizes] = [unknowns(inputs.length), unknowns(named?.width ?? 0)];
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
  /** The lesson to follow, and its weight against the mean of all lessons. */
  lesson: number;
  likeness: number;
  /** The weight of the two against the physics. */
  trust: number;
}

function transferPart(count: number, usesDonors: Unknown): Part<Transfer | undefined> {
  const { lesson, likeness, trust } = unknownsNamed('lesson', 'likeness', 'trust');
  return {
    moves: count ? [[lesson, likeness], ...singly(lesson, lesson, likeness, trust)] : [],
    draw() {
      if (!count || usesDonors.happens(PRIORS.transfer.uselessChance)) return undefined;
      return {
        lesson: lesson.pick(count),
        // A few lessons say little of how applications differ.
        likeness: (likeness.as(PRIORS.transfer.likeness) * count) / (count + 2),
        trust: trust.share ** PRIORS.transfer.distrust,
      };
    },
  };
}

/** Each node holds a fixed part and its share of the rest. */
export function memoryLaw(): Law {
  const shared = new Unknown();
  return {
    moves: singly(shared),
    pull: 0,
    curve() {
      const sharedData = Math.exp(shared.as(PRIORS.sharedData));
      return ({ nodes, inputTrend }) => Math.log1p(sharedData / nodes) + inputTrend;
    },
  };
}
