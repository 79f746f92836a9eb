import { InputError, LATEST_S, type Arrival, type TraceEntry, type Warn } from 'mapek/plugin';
import { orderChecker } from '../traces/lines.js';
import { MEMORY, NUMBER, REQUESTED_MEMORY, REQUESTED_TIME, RUN, SUBMIT, SwfLines, type Dialect } from './lines.js';

/** A class, because V8 may decide to allocate a literal's objects in the old generation, which doubles the memory. */
class SwfArrival implements Arrival {
  readonly type = 'job';
  name: number;
  atS: number;
  cores: number;
  durationS: number;
  estimateS: number | undefined;
  memoryGib: number | undefined;
  file: string;
  line: number;

  constructor(lines: SwfLines, cores: number) {
    const kibPerCore = lines.known(REQUESTED_MEMORY) || lines.known(MEMORY);
    this.name = lines.fields[NUMBER]!;
    this.atS = lines.fields[SUBMIT]!;
    this.cores = cores;
    this.durationS = lines.fields[RUN]!;
    this.estimateS = lines.known(REQUESTED_TIME) || undefined;
    this.memoryGib = kibPerCore ? (kibPerCore * cores) / 2 ** 20 : undefined;
    this.file = lines.file;
    this.line = lines.line;
  }
}

/** Reads a log's jobs as a workload for the simulator. */
export async function* readArrivals(file: string, dialect: Dialect, warn: Warn): AsyncGenerator<TraceEntry[]> {
  const lines = new SwfLines(file, dialect);
  const { fields } = lines;
  const checkOrder = orderChecker(file);
  let skipped = 0;
  yield* lines.map((): TraceEntry | undefined => {
    const isJob = lines.parseJob();
    if (typeof isJob === 'object') throw new InputError({ file, ...isJob });
    if (!isJob || lines.isPartial) return undefined;
    const { line } = lines;
    const durationS = fields[RUN]!;
    const cores = lines.processors;
    if (durationS > LATEST_S) {
      throw new InputError({ file, line, message: `the run time must be at most ${LATEST_S} s, not ${durationS}` });
    }
    if (durationS < 0 || !cores || fields[SUBMIT] === -1) return void skipped++;
    checkOrder(fields[SUBMIT]!, line);
    return new SwfArrival(lines, cores);
  });
  if (skipped) warn(`${file}: left out ${skipped} of the jobs, whose submit time, run time or processors are unknown`);
}
