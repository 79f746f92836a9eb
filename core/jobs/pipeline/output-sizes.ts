// Predicts the size of a step's outputs from those of its application's earlier jobs.
import type { JobState } from '../../knowledge/job-state.js';
import { mean, sum } from '../../statistics.js';
import { toJobView } from '../execute/job-view.js';
import { outputsMatching } from '../monitor/inputs.js';

export interface FileTotals {
  files: number;
  bytes: number;
}

/** The spread of log input sizes, as a sum of squares, at which the data count as much as the assumed slope. */
const PRIOR_WEIGHT = 0.05;
const MAX_SLOPE = 2;

/**
 * The amount of the outputs that match `pattern`, as a power law of the input's bytes. Until inputs of different sizes
 * have been seen, the bytes are proportional and the number of files is constant. Returns nothing if no job made any.
 */
export function fitOutputs(
  jobs: readonly JobState[],
  pattern: string | undefined,
  countOf: (files: { name: string }[]) => number,
): ((inputBytes: number) => FileTotals) | undefined {
  const seen = jobs.flatMap((job) => {
    const outputs = outputsMatching(toJobView(job).outputs, pattern);
    const x = Math.log1p(totalBytes(Object.values(job.inputs ?? {}).flat()));
    return outputs.length ? { x, bytes: totalBytes(outputs) + 1, files: countOf(outputs) } : [];
  });
  if (!seen.length) return undefined;
  const meanX = mean(seen.map(({ x }) => x));
  const powerLaw = (key: keyof FileTotals, priorSlope: number): ((inputBytes: number) => number) => {
    const meanY = mean(seen.map((point) => Math.log(point[key])));
    const covariance = sum(seen.map((point) => (point.x - meanX) * (Math.log(point[key]) - meanY)));
    const slope =
      (covariance + PRIOR_WEIGHT * priorSlope) / (sum(seen.map(({ x }) => (x - meanX) ** 2)) + PRIOR_WEIGHT);
    return (inputBytes) => Math.exp(meanY + Math.min(Math.max(slope, 0), MAX_SLOPE) * (Math.log1p(inputBytes) - meanX));
  };
  const [bytes, files] = [powerLaw('bytes', meanX ? 1 : 0), powerLaw('files', 0)];
  return (inputBytes) => ({
    bytes: Math.round(bytes(inputBytes) - 1),
    files: Math.max(1, Math.round(files(inputBytes))),
  });
}

export const totalBytes = (files: readonly { bytes: number }[]): number => sum(files.map(({ bytes }) => bytes));
