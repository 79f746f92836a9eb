import type { Setup } from 'mapek/plugin';
import { openWorkload } from '../workload/workload.js';
import { startRecording, type Keep, type Series } from './recording.js';
import { Simulation, type RunOptions } from './simulation.js';
import type { TimelinePoint } from './timeline.js';
import type { HostTotals, Totals } from './totals.js';

/** What was kept of a run, if it was asked for. */
export interface Details {
  hosts?: HostTotals[];
  timeline?: TimelinePoint[];
  series?: Series;
}

export interface SiteRun extends Details {
  totals: Totals;
  warnings: string[];
}

/** Runs a site through its workload once. `onProgress` hears the share of the workload that has been read. */
export async function runSite(
  setup: Setup,
  options: Omit<RunOptions, 'recorder'>,
  keep: Keep,
  onProgress: (share: number) => Promise<void> | void,
): Promise<SiteRun> {
  const warnings: string[] = [];
  const { entries, expectedEntries } = await openWorkload(setup.workload, options.seed, (text) => warnings.push(text));
  const recording = startRecording(keep);
  let result;
  try {
    const simulation = new Simulation(setup, { ...options, recorder: recording.recorder });
    let taken = 0;
    for await (const batch of entries) {
      if (!batch.every((entry) => simulation.take(entry))) break;
      const timeShare = (batch.at(-1)?.atS ?? 0) / (setup.durationS ?? Infinity);
      await onProgress(Math.min(0.99, Math.max((taken += batch.length) / expectedEntries, timeShare)));
    }
    result = simulation.finish();
  } catch (error) {
    recording.close();
    throw error;
  }
  const { totals, hosts, remarks } = result;
  return {
    totals,
    warnings: [...warnings, ...remarks],
    hosts: keep.timeline ? hosts : undefined,
    ...recording.close(),
  };
}
