import { InputError, quoted } from 'mapek/plugin';

const FIELDS = 18;

/** One line of a log in the Standard Workload Format. What the log does not know, and writes as -1, is missing. */
export interface SwfJob {
  number?: number;
  /** From the start of the log. */
  submitS?: number;
  waitS?: number;
  runtimeS?: number;
  processors?: number;
  /** This and the memory are for one processor. */
  cpuS?: number;
  usedKib?: number;
  requestedProcessors?: number;
  limitS?: number;
  requestedKib?: number;
  /** 1 completed, 0 failed, 5 cancelled; 2 to 4 mark the pieces of a job that also has a line of its own. */
  status?: number;
  user?: number;
  executable?: number;
  queue?: number;
  partition?: number;
}

/** The name, in lower case, and the value of a header line such as `; MaxNodes: 128`. */
export function swfHeader(text: string): [name: string, value: string] | undefined {
  const [, name, value] = /^\s*;\s*(\w+)\s*:(.*)$/.exec(text) ?? [];
  return name ? [name.toLowerCase(), value!.trim()] : undefined;
}

/** Returns nothing for a comment or an empty line, and throws an `InputError`, with no line, for a bad one. */
export function swfJob(text: string): SwfJob | undefined {
  const trimmed = text.trim();
  if (!trimmed || trimmed.startsWith(';') || trimmed.startsWith('```')) return undefined;
  const cells = trimmed.split(/\s+/);
  if (cells.length < FIELDS) throw new InputError(`the line has ${cells.length} fields, and needs ${FIELDS}`);
  const at = (field: number): number | undefined => {
    const value = Number(cells[field - 1]);
    if (!Number.isFinite(value)) throw new InputError(`field ${field}: ${quoted(cells[field - 1]!)} is not a number`);
    return value < 0 ? undefined : value;
  };
  return {
    number: at(1),
    submitS: at(2),
    waitS: at(3),
    runtimeS: at(4),
    processors: at(5),
    cpuS: at(6),
    usedKib: at(7),
    requestedProcessors: at(8),
    limitS: at(9),
    requestedKib: at(10),
    status: at(11),
    user: at(12),
    executable: at(14),
    queue: at(15),
    partition: at(16),
  };
}
