import { existsSync, readFileSync } from 'node:fs';

/** A process, told apart from a later one with the same id by its boot id and start time. */
export interface ProcessIdentity {
  pid: number;
  birth: string;
}

/** A small file without its final newline. Empty if the file, or the process that it describes, does not exist. */
export function readSmallFile(path: string): string {
  try {
    return existsSync(path) ? readFileSync(path, 'utf8').trimEnd() : '';
  } catch (error) {
    if (/^(ENOENT|ESRCH)$/.test((error as NodeJS.ErrnoException).code ?? '')) return '';
    throw error;
  }
}

/** The fields of /proc/PID/stat from the third on. The second, the program's name, may hold anything. */
function statFields(pid: number): string[] {
  const text = readSmallFile(`/proc/${pid}/stat`);
  return text.slice(text.lastIndexOf(')') + 2).split(' ');
}

let bootId: string | undefined;
const birthOf = (fields: string[]): string =>
  `${(bootId ??= readSmallFile('/proc/sys/kernel/random/boot_id'))} ${fields[19] ?? ''}`;

export const identify = (pid: number): ProcessIdentity => ({ pid, birth: birthOf(statFields(pid)) });

export function isAlive({ pid, birth }: ProcessIdentity): boolean {
  if (!signal(pid, 0)) return false;
  const fields = statFields(pid);
  return birthOf(fields) === birth && fields[0] !== 'Z';
}

/** How long after `first` the process `second` started. Missing without /proc. */
export function secondsBetween(first: ProcessIdentity, second: ProcessIdentity): number | undefined {
  const [from, to] = [first, second].map(({ birth }) => parseInt(birth.split(' ')[1]!));
  return to! >= from! ? (to! - from!) / 100 : undefined;
}

/** Returns whether there was such a process or, with a negative id, such a group. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
