import { median } from 'mapek/plugin';
import type { Cell } from './cell.js';
import type { Observation } from './observation.js';
import { PRIORS } from './priors.js';
import type { Row } from './response-surface.js';

/** The errors of different cells are correlated, so only the latest few are used. */
const MAX_CELLS = 3;
/** With fewer busy cores than this, the measured process was probably only the client of the real work. */
const MIN_BUSY_CORES = 0.05;

/**
 * Pseudo-observations of the runtime on one core a node. A run's mean number of busy cores estimates its speed-up, so
 * a single run with CPU time gives two points of the scaling curve.
 */
export function singleCoreRows(cells: readonly Cell[]): Row[] {
  const measured = cells.map((cell) => cell.filter((run) => busyCores(run) !== undefined));
  return measured
    .filter((runs) => runs.length)
    .slice(-MAX_CELLS)
    .map((runs) => {
      const run = runs.at(-1)!;
      const logBusy = Math.log(median(runs.map((each) => busyCores(each)!)));
      const { efficiency, sd, sdPerLogCore } = PRIORS.cpuTime;
      return {
        cell: [{ ...run, parameters: { ...run.parameters, vcpus: 1 } }],
        summary: {
          value: median(runs.map(({ logRuntime }) => logRuntime)) + efficiency * logBusy,
          count: 1,
          isCensored: false,
          scatter: 0,
          impliedVariance: (sd + sdPerLogCore * logBusy) ** 2,
        },
      };
    });
}

/** The mean number of busy cores on each node, from 1 to `vcpus`. Undefined if the CPU time does not show it. */
function busyCores({ status, cpuS = 0, logRuntime, parameters }: Observation): number | undefined {
  const [vcpus, nodes] = [Number(parameters.vcpus), Number(parameters.nodes ?? 1)];
  const busy = cpuS / Math.exp(logRuntime) / Number(parameters.splits ?? 1);
  // Some backends measure only the first node. CPU time beyond one node's capacity shows that all were measured.
  const isComplete = busy > (nodes > 1 ? vcpus : MIN_BUSY_CORES);
  return status === 'succeeded' && vcpus > 1 && isComplete ? Math.max(1, Math.min(vcpus, busy / nodes)) : undefined;
}
