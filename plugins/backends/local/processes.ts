import { readdirSync, readFileSync } from 'node:fs';

/** A process, told apart from a later one with the same id. */
export interface ProcessName {
  pid: number;
  birth: string;
}

const TICKS_A_SECOND = 100;
const KIB_A_GIB = 2 ** 20;

/** Empty where the process is gone, or the system has no /proc. */
function proc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'latin1');
  } catch {
    return '';
  }
}

/** The fields of /proc/PID/stat from the third on. The second, the program's name, may hold anything. */
function statOf(pid: number): string[] {
  const text = proc(`${pid}/stat`);
  return text.slice(text.lastIndexOf(')') + 2).split(' ');
}

export function nameOf(pid: number): ProcessName {
  return { pid, birth: `${proc('sys/kernel/random/boot_id').trim()} ${statOf(pid)[19] ?? ''}` };
}

export function isAlive({ pid, birth }: ProcessName): boolean {
  return signal(pid, 0) && nameOf(pid).birth === birth && statOf(pid)[0] !== 'Z';
}

/** Says whether there was such a process, or with a negative id such a group. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

/** The CPU time of all this process's children that have ended. NaN where it is not known. */
export function endedChildrenCpuS(): number {
  const stat = statOf(process.pid);
  return (Number(stat[13]) + Number(stat[14])) / TICKS_A_SECOND;
}

/** A process and all that descend from it. */
export function treeOf(pid: number): number[] {
  let threads: string[];
  try {
    threads = readdirSync(`/proc/${pid}/task`);
  } catch {
    return [];
  }
  const children = threads.flatMap((thread) => proc(`${pid}/task/${thread}/children`).split(' ').filter(Boolean));
  return [pid, ...children.flatMap((child) => treeOf(Number(child)))];
}

/** What processes hold now, counting shared pages once, or the most that one of them ever held if that is more. */
export function memoryGibOf(pids: number[]): number {
  const figure = (path: string, name: string): number =>
    Number(new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(proc(path))?.[1] ?? 0);
  const peaks = pids.map((pid) => figure(`${pid}/status`, 'VmHWM'));
  const shares = pids.length > 1 ? pids.map((pid) => figure(`${pid}/smaps_rollup`, 'Pss')) : [];
  return (
    Math.max(
      0,
      ...peaks,
      shares.reduce((a, b) => a + b, 0),
    ) / KIB_A_GIB
  );
}
