import type { Setup } from 'mapek/plugin';
import { openWorkload } from '../workload/workload.js';
import { startRecording, type Keep, type Series } from './recording.js';
import { Simulation, type RunOptions } from './simulation.js';
import type { TimelinePoint } from './timeline.js';
import type { HostTotals, RunResult } from './totals.js';

/** The details of a run that `Keep` asked for. */
export interface Details {
  hosts?: HostTotals[];
  timeline?: TimelinePoint[];
  series?: Series;
}

export type SiteRun = Details & Omit<RunResult, 'hosts'>;

/** Runs a site through its workload once. `onProgress` is called with the share of the workload that has been read. */
export async function runSite(
  setup: Setup,
  options: Omit<RunOptions, 'recorder'>,
  keep: Keep,
  onProgress: (share: number) => Promise<void> | void,
): Promise<SiteRun> {
  const warnings: string[] = [];
  const { entries, expectedEntries } = await openWorkload(setup.workload, options, (text) => warnings.push(text));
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
  return {
    ...result,
    warnings: [...warnings, ...result.warnings],
    hosts: keep.timeline ? result.hosts : undefined,
    ...recording.close(),
  };
}
