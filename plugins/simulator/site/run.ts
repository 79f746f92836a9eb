import type { Setup } from 'mapek/plugin';
import { openWorkload } from '../workload/workload.js';
import { startRecording, type RecordingOptions, type Series } from './recording.js';
import { Simulation, type RunOptions } from './simulation.js';
import type { TimelinePoint } from './timeline.js';
import type { HostTotals, RunResult } from './totals.js';

/** After the last arrival, progress is reported this often, which also lets a signal stop the run. */
const PERIODS_PER_REPORT = 12;

/** The details of a run that `RecordingOptions` asked for. */
export interface RunDetails {
  hosts?: HostTotals[];
  timeline?: TimelinePoint[];
  series?: Series;
}

export type SiteRun = RunDetails & Omit<RunResult, 'hosts'>;

/** Runs a site through its workload once. `onProgress` is called with the share of the run that is done. */
export async function runSite(
  setup: Setup,
  options: Omit<RunOptions, 'recorder'>,
  record: RecordingOptions,
  onProgress: (share: number) => Promise<void> | void,
): Promise<SiteRun> {
  const warnings: string[] = [];
  const { entries, expectedEntries } = await openWorkload(setup.workload, options, (text) => warnings.push(text));
  const recording = startRecording(record);
  let result;
  try {
    const simulation = new Simulation(setup, { ...options, recorder: recording.recorder });
    const { durationS = Infinity, periodS } = setup;
    let [taken, share] = [0, 0];
    const report = (atS: number): Promise<void> | void =>
      onProgress((share = Math.min(0.99, Math.max(share, taken / expectedEntries || 0, atS / durationS))));
    for await (const batch of entries) {
      if (!batch.every((entry) => simulation.take(entry))) break;
      taken += batch.length;
      await report(batch.at(-1)?.atS ?? 0);
    }
    const stepS = PERIODS_PER_REPORT * periodS;
    for (let atS = simulation.nowS + stepS; atS < (setup.durationS ?? 0); atS += stepS) {
      simulation.runUntil(atS);
      await report(atS);
    }
    result = simulation.finish();
  } catch (error) {
    recording.close();
    throw error;
  }
  return {
    ...result,
    warnings: [...warnings, ...result.warnings],
    hosts: record.timeline ? result.hosts : undefined,
    ...recording.close(),
  };
}
