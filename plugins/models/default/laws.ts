import type { Design, Place } from './design.js';
import type { Latents } from './latents.js';
import { PRIORS } from './priors.js';

/** One hypothesis: the log of a quantity at each place, up to a constant. */
export type Curve = (place: Place) => number;

/** A family of curves that physics suggests. */
export interface Law {
  /** The unknowns to change together in one step of sampling. */
  moves: number[][];
  /** The curve at the unknowns' present values. */
  curve(): Curve;
}

/** The cores at which an input leaves the runtime as it is when it trades serial work for parallel. */
const USUAL_CORES = 32;
/** A cliff may lie this far below the least log memory. */
const CLIFF_MARGIN = 0.3;

/** Amdahl's law with a cost of communication and a memory cliff, drawn towards what other applications do. */
export function runtimeLaw(design: Design, latents: Latents, donors: number, usesDonors: number): Law {
  const add = (): number => latents.add();
  const [knee, power, isPoor, coordinator, overhead] = [add(), add(), add(), add(), add()] as const;
  const [hasCliff, edge, depth, width] = [latents.add(1), add(), add(), add()] as const;
  const [whichSize, parallelShare, whichDonor, likeness, trust] = [add(), add(), add(), add(), add()] as const;
  const [shifts, namedSizes] = [latents.addMany(design.inputs.length), latents.addMany(design.named?.width ?? 0)];
  const [least, most] = design.memory;
  const cliffChance = design.gauge.knowsMemory ? PRIORS.cliff.chance : PRIORS.cliff.blindChance;
  const cliff = [hasCliff, edge, depth, width];

  const moves = [
    [knee],
    [knee],
    [power],
    [power],
    [isPoor, power],
    [isPoor, power, knee],
    [coordinator],
    [coordinator, knee],
    [overhead],
  ];
  moves.push(cliff, cliff, [...cliff, whichSize], [edge], [edge], [depth], [width]);
  if (design.sizes.length || design.named) moves.push([parallelShare], [whichSize]);
  moves.push(...[...shifts, ...namedSizes, ...namedSizes].map((index) => [index]));
  if (donors) moves.push([whichDonor], [whichDonor], [whichDonor, likeness], [likeness], [trust]);

  function curve(): Curve {
    const { normal, uniform } = latents;
    const logKnee = latents.value(knee, PRIORS.knee);
    const usualParallel = Math.exp(logKnee) / USUAL_CORES;
    const exponent = latents.value(
      power,
      latents.happens(isPoor, PRIORS.poorPower.chance) ? PRIORS.poorPower : PRIORS.power,
    );
    const isCoordinated = latents.happens(coordinator, PRIORS.coordinator);
    const logOverhead = latents.value(overhead, PRIORS.overhead);
    const cliffDepth = latents.happens(hasCliff, cliffChance) ? Math.exp(latents.value(depth, PRIORS.cliffDepth)) : 0;
    const cliffWidth = Math.exp(latents.value(width, PRIORS.cliffWidth));
    const workingSet = least - CLIFF_MARGIN + (most - least + CLIFF_MARGIN) * uniform[edge]!;
    const size = latents.pick(whichSize, design.sizes.length);
    const parallel = uniform[parallelShare]!;
    const slopes = shifts.map((index) => PRIORS.serialShift * normal[index]! * Math.abs(normal[index]!));
    const named = namedSizes.map((index) => PRIORS.namedSize * normal[index]!);
    const donor = latents.happens(usesDonors, PRIORS.transfer.uselessChance) ? -1 : latents.pick(whichDonor, donors);
    const [alike, trusted] = [uniform[likeness]!, uniform[trust]! ** PRIORS.transfer.trust];

    return (place) => {
      const namedSize = named.length ? named[place.named]! : 0;
      const logSize = namedSize + (size < 0 ? 0 : place.sizes[size]!);
      let logSerial = -parallel * logSize;
      for (let i = 0; i < slopes.length; i++) logSerial += slopes[i]! * place.inputs[i]!;
      const serial = logSerial ? Math.exp(logSerial) : 1;
      const pastKnee = (isCoordinated ? place.logWorkerCores : place.logCores) - logKnee;
      const time = Math.exp(-exponent * pastKnee) + serial + Math.exp(logOverhead + pastKnee);
      let y = Math.log((time * (usualParallel + 1)) / (usualParallel + serial)) + place.trend;
      if (donor >= 0) y += trusted * (alike * place.lessons[donor]! + (1 - alike) * place.lessons[donors]! - y);
      const shortage = (workingSet + logSize - place.logMemory) / cliffWidth;
      return y + place.inputTrend + namedSize + (shortage > 0 ? cliffDepth * Math.min(1, shortage) : 0);
    };
  }
  return { moves, curve };
}

/** How a node's share of the data compares with what every node holds, in logs. */
const SHARED_DATA = { mean: 0, sd: 3 };

/** Each node holds a fixed part and its share of the rest. */
export function memoryLaw(latents: Latents): Law {
  const shared = latents.add();
  return {
    moves: [[shared]],
    curve() {
      const logShared = latents.value(shared, SHARED_DATA);
      return (place) => Math.log1p(Math.exp(logShared - place.logNodes)) + place.inputTrend;
    },
  };
}
