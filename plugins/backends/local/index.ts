import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, stat } from 'node:fs/promises';
import { availableParallelism, hostname, totalmem } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { errorMessage, RefusedError, unlessMissing, validate } from 'mapek/plugin';
import type { Backend, Capacity, Finding, Order, PartReport, Plugin, Resource } from 'mapek/plugin';
import { leaveNote, partFolder, readNote, type Claim } from './folder.js';
import { isAlive, signal } from './processes.js';

export interface LocalOptions {
  /** The cores that all jobs together may use. Default: all of the machine's. */
  vcpus?: number;
  memoryGib?: number;
  /** More of the controller's variables to pass on to jobs. */
  passEnv?: string[];
}

const CANCEL_PATIENCE_MS = 120_000;

const resourceOptions = z.strictObject({ linkInputs: z.boolean().default(false) });

/** Jobs get the variables that say where things are, and none that may hold one of the controller's secrets. */
const PASSED_ON =
  /^(USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR|\w*PATH|(\w+_)?HOME|VIRTUAL_ENV|CONDA_PREFIX|SYSTEMROOT)$/i;

/** Runs jobs on this machine, as processes that outlive the controller. */
export function local(options: LocalOptions = {}): Plugin {
  return { name: 'local', backends: [localBackend(options)] };
}

function localBackend({
  vcpus = availableParallelism(),
  memoryGib = totalmem() / 2 ** 30,
  passEnv = [],
}: LocalOptions): Backend<Claim> {
  const capacity: Capacity = { nodes: 1, vcpus, totalVcpus: vcpus, memoryGib, pool: hostname() };
  /** Outcomes never change, so each is read once. */
  const ended = new WeakMap<Order, Map<number, PartReport>>();
  const find = ({ folder }: Order): Promise<Claim | undefined> => readNote(folder, 'claim.json').catch(unlessMissing);

  return {
    name: 'local',
    pollS: 0.05,
    capacity: async () => capacity,
    find,

    async start(order) {
      const { folder } = order;
      const fitting = Math.min(vcpus / (order.vcpus ?? 1), memoryGib / (order.memoryGib ?? 0), order.parts.length);
      const linksInputs = optionsOf(order.resource).linkInputs;
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await leaveNote(folder, 'order.json', { order, abreast: Math.max(1, Math.floor(fitting)), linksInputs });
      const env = Object.entries(process.env).filter(([name]) => PASSED_ON.test(name) || passEnv.includes(name));
      const supervisor = fork(fileURLToPath(new URL('supervisor.js', import.meta.url)), [folder], {
        cwd: folder,
        env: Object.fromEntries(env),
        execArgv: [],
        detached: true,
        stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      });
      await once(supervisor, 'disconnect');
      supervisor.unref();
      const claim = await find(order);
      if (claim) return claim;
      throw new Error('the process that runs the job ended before it began');
    },

    poll: (attempts) =>
      Promise.all(
        attempts.map(async ({ order, handle }) => {
          if (!ended.has(order)) ended.set(order, new Map());
          return { token: order.token, parts: await partsOf(order, handle, ended.get(order)!) };
        }),
      ),

    async cancel({ order }) {
      await leaveNote(order.folder, 'cancel.json', true).catch(unlessMissing);
    },

    async release(order, handle) {
      if (!handle) {
        // A controller that was paused may yet start it.
        await mkdir(order.folder, { recursive: true, mode: 0o700 }).catch(() => {});
        await leaveNote(order.folder, 'claim.json', { host: hostname() }).catch(unlessMissing);
        await leaveNote(order.folder, 'cancel.json', true).catch(unlessMissing);
      }
      // A program outlives a supervisor that was killed.
      for (const { index } of order.parts) {
        const program = await readNote(partFolder(order, index), 'running.json').catch(unlessMissing);
        if (program && isAlive(program)) signal(-program.pid, 'SIGKILL');
      }
    },

    doctor: async (resources) => [
      { ok: true, what: `${hostname()} offers ${vcpus} cores and ${Math.floor(memoryGib)} GiB` },
      ...resources.flatMap(faultsOf),
    ],
  };
}

function faultsOf(resource: Resource): Finding[] {
  try {
    optionsOf(resource);
    return [];
  } catch (error) {
    return [{ ok: false, what: errorMessage(error), fix: 'the only option is linkInputs, true or false' }];
  }
}

function optionsOf(resource: Resource): z.output<typeof resourceOptions> {
  try {
    return validate(resourceOptions, resource.options ?? {});
  } catch (error) {
    throw new RefusedError(`the options of ${resource.name}: ${errorMessage(error)}`);
  }
}

async function partsOf(
  order: Order,
  { host, supervisor }: Claim,
  ended: Map<number, PartReport>,
): Promise<PartReport[]> {
  // Asked before the outcomes are read: a supervisor that has just ended has left them all.
  const isWatched = supervisor && isAlive(supervisor);
  const reports: PartReport[] = [];
  for (const { index } of order.parts) {
    const folder = partFolder(order, index);
    const outcome = ended.get(index) ?? (await readNote(folder, 'outcome.json'));
    if (outcome) reports.push(ended.set(index, outcome).get(index)!);
    else if (host !== hostname()) reports.push({ index, ...(await elsewhere(order, host)) });
    else if (!isWatched) reports.push({ index, status: 'lost', reason: 'its supervising process was killed' });
    else if (await readNote(folder, 'running.json')) reports.push({ index, status: 'running' });
    // Parts start in order, so the rest are queued too.
    else break;
  }
  return reports;
}

/** We cannot see another host's processes. But a supervisor that lived would have answered a cancel by now. */
async function elsewhere({ folder }: Order, host: string): Promise<Omit<PartReport, 'index'>> {
  const { mtimeMs = Infinity } = (await stat(join(folder, 'cancel.json')).catch(unlessMissing)) ?? {};
  const isUnanswered = Date.now() - mtimeMs > CANCEL_PATIENCE_MS;
  return { status: isUnanswered ? 'cancelled' : 'unknown', reason: `it was started on ${host}` };
}
