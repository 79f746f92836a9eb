import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, existsSync, openSync, closeSync } from 'node:fs';
import { copyFile, cp, mkdir, symlink, writeFile } from 'node:fs/promises';
import { constants as system } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Order, PartEnd, PartOrder, PartReport } from 'mapek/plugin';
import { leaveNote, partFolder, type Brief } from './folder.js';
import { endedChildrenCpuS, memoryGibOf, nameOf, signal, treeOf } from './processes.js';

const SLOWEST_WATCH_MS = 200;
/** Between asking a program to stop and killing it. */
const GRACE_MS = 5000;

let cpuCountedS = 0;

export const isCancelled = ({ folder }: Order): boolean => existsSync(join(folder, 'cancel.json'));

/** Stages one part, runs it and measures it. Times are monotonic, so a clock that jumps changes none. */
export async function runPart({ order, linksInputs }: Brief, part: PartOrder): Promise<Omit<PartReport, 'index'>> {
  const folder = partFolder(order, part.index);
  const waitS = process.uptime();
  await stage(order, part, linksInputs);
  const ranks = Math.max(1, Math.floor(order.vcpus ?? 1));
  await writeFile(join(folder, 'hosts'), 'localhost\n'.repeat(ranks));
  const ours = {
    MAPEK_PART: `${part.index}`,
    MAPEK_NODES: '1',
    MAPEK_RANKS: `${ranks}`,
    MAPEK_HOSTFILE: join(folder, 'hosts'),
  };
  const [program, ...args] = commandOf(order, part, ranks);

  const streams = ['stdout', 'stderr'].map((name) => openSync(join(folder, name), 'w'));
  const startS = process.uptime();
  const cwd = join(folder, 'work');
  const env = { ...process.env, PWD: cwd, ...ours, ...order.env };
  const child = spawn(program!, args, { cwd, env, detached: true, stdio: ['ignore', ...streams] });
  streams.forEach((stream) => closeSync(stream));
  const exit = (once(child, 'exit') as Promise<[number | null, NodeJS.Signals]>).then(([code, killer]) => {
    const cpuS = endedChildrenCpuS() - cpuCountedS;
    cpuCountedS += cpuS;
    return { code, killer, cpuS, runtimeS: process.uptime() - startS };
  });
  if (child.pid === undefined) {
    const { code } = (await exit.catch((error: unknown) => error)) as NodeJS.ErrnoException;
    return {
      status: 'failed',
      reason: `cannot run "${program}": ${code === 'ENOENT' ? 'there is no such program' : code}`,
    };
  }
  const [{ stopped, peakMemoryGib }] = await Promise.all([
    watch(order, child.pid, exit),
    leaveNote(folder, 'running.json', nameOf(child.pid)),
  ]);
  const { code, killer, ...times } = await exit;
  return {
    status: stopped ?? (code === 0 ? 'succeeded' : 'failed'),
    exitCode: code ?? 128 + system.signals[killer],
    reason: code === null && !stopped ? `killed by ${killer}` : undefined,
    ...times,
    peakMemoryGib: peakMemoryGib || undefined,
    waitS,
    transferS: startS - waitS,
  };
}

async function stage({ folder, resumes }: Order, { index, inputs }: PartOrder, linksInputs: boolean): Promise<void> {
  const work = join(partFolder({ folder }, index), 'work');
  const kept = resumes && join(partFolder(resumes, index), 'work');
  if (kept && existsSync(kept)) await cp(kept, work, { recursive: true, mode: constants.COPYFILE_FICLONE });
  await mkdir(work, { recursive: true });
  for (const { source, name } of inputs) {
    const target = join(work, name);
    if (existsSync(target)) continue;
    await mkdir(dirname(target), { recursive: true });
    // A copy, so that a program that rewrites its input spoils nothing of the user's.
    await (linksInputs ? symlink(source, target) : copyFile(source, target, constants.COPYFILE_FICLONE));
  }
}

/** The site's set-up lines are shell. The job's arguments never are. */
function commandOf({ launch, resource: { setup = [] } }: Order, { command }: PartOrder, ranks: number): string[] {
  const launched = launch === 'mpi' ? ['mpiexec', '-n', `${ranks}`, ...command] : command;
  return setup.length ? ['sh', '-c', ['set -e', ...setup, 'exec "$@"'].join('\n'), 'sh', ...launched] : launched;
}

/** Holds a program to its limits until it exits, and then ends whatever it left behind. */
async function watch(
  order: Order,
  pid: number,
  exit: Promise<unknown>,
): Promise<{ stopped?: PartEnd; peakMemoryGib: number }> {
  const { timeLimitS = Infinity, memoryGib = Infinity } = order;
  const startMs = performance.now();
  let [peakMemoryGib, hasExited, killAtMs] = [0, false, Infinity];
  let stopped: PartEnd | undefined;
  const exited = exit.then(() => (hasExited = true));
  for (let pauseMs = 5; !hasExited; pauseMs = Math.min(1.5 * pauseMs, SLOWEST_WATCH_MS)) {
    const [tree, nowMs] = [treeOf(pid), performance.now()];
    peakMemoryGib = Math.max(peakMemoryGib, memoryGibOf(tree));
    if (!stopped) {
      const isLate = nowMs - startMs > 1000 * timeLimitS;
      stopped = isCancelled(order)
        ? 'cancelled'
        : peakMemoryGib > memoryGib
          ? 'out-of-memory'
          : isLate
            ? 'timeout'
            : undefined;
      if (stopped) killAtMs = nowMs + (stopped === 'out-of-memory' ? 0 : GRACE_MS);
      if (stopped) signal(-pid, 'SIGTERM');
    }
    if (nowMs >= killAtMs) for (const target of [-pid, ...tree]) signal(target, 'SIGKILL');
    await (pauseMs < SLOWEST_WATCH_MS ? Promise.race([exited, sleep(pauseMs)]) : sleep(pauseMs));
  }
  signal(-pid, 'SIGKILL');
  return { stopped, peakMemoryGib };
}
