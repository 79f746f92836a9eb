import { existsSync } from 'node:fs';
import { appendFile, mkdir } from 'node:fs/promises';
import { availableParallelism, hostname, totalmem } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { errorMessage, unlessMissing, validate } from 'mapek/plugin';
import type { Backend, Capacity, Finding, Order, PartReport, Plugin, Resource } from 'mapek/plugin';
import { cancelScript } from '../../sdk/kit/claims.js';
import { localHost, scriptOutput } from '../../sdk/kit/host.js';
import { listEntries, writeEntries } from '../../sdk/kit/layout.js';
import { resourceOptions } from '../../sdk/kit/options.js';
import type { LaunchHints } from '../../sdk/kit/wrapper.js';
import { launch, readClaim, writeClaim, type LocalHandle } from './launcher.js';
import { cancelMarker, killFormat1, readReports } from './reports.js';

export interface LocalOptions {
  /** The cores that all jobs together may use. Default: all of the machine's. */
  vcpus?: number;
  memoryGib?: number;
  /** More of the controller's variables to pass on to jobs. */
  passEnv?: string[];
}

const schema = z.strictObject({
  vcpus: z.number().positive().optional(),
  memoryGib: z.number().positive().optional(),
  passEnv: z.array(z.string()).optional(),
} satisfies Record<keyof LocalOptions, z.ZodType>);
const resourceSchema = z.strictObject({ linkInputs: z.boolean().optional() });

/** The controller's variables that jobs get. Any other may hold a secret. */
const PASSED_ON =
  /^(USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR|XDG_RUNTIME_DIR|\w*PATH|(\w+_)?HOME|VIRTUAL_ENV|CONDA_PREFIX)$/i;

/** A login shell's profile would replace the controller's PATH. */
const HINTS: LaunchHints = { nodes: false, mpi: 'mpiexec -n "$MAPEK_RANKS"', limitsMemory: true, loginShell: false };

/** Polls slow down while no job starts or is cancelled: the interval is this share of the time since one did. */
const POLL = { share: 0.05, minS: 0.05, maxS: 0.25 };

/** Runs jobs on this machine, as processes that outlive the controller. */
export function local(options: LocalOptions = {}): Plugin {
  return { name: 'local', backends: [localBackend(validate(schema, options))] };
}

function localBackend({
  vcpus = availableParallelism(),
  memoryGib = totalmem() / 2 ** 30,
  passEnv = [],
}: LocalOptions): Backend<LocalHandle> {
  const capacity: Capacity = { nodes: 1, vcpus, totalVcpus: vcpus, memoryGib, pool: hostname() };
  const ended = new WeakMap<Order, Map<number, PartReport>>();
  let lastCallMs = performance.now();

  return {
    name: 'local',
    get pollS() {
      return Math.min(POLL.maxS, Math.max(POLL.minS, (POLL.share * (performance.now() - lastCallMs)) / 1000));
    },
    capacity: async () => capacity,
    find: readClaim,

    async start(order) {
      const startMs = performance.now();
      const { linkInputs = false } = resourceOptions(resourceSchema, order.resource);
      await writeEntries(order.folder, await listEntries(order, HINTS, linkInputs));
      const fitting = Math.min(vcpus / (order.vcpus ?? 1), memoryGib / (order.memoryGib ?? 0), order.parts.length);
      const env = Object.entries(process.env).filter(([name]) => PASSED_ON.test(name) || passEnv.includes(name));
      lastCallMs = performance.now();
      return launch(order, {
        parallelParts: Math.max(1, Math.floor(fitting)),
        env: Object.fromEntries(env),
        transferS: (performance.now() - startMs) / 1000,
      });
    },

    poll: async (attempts) =>
      attempts.map(({ order, handle }) => {
        if (!ended.has(order)) ended.set(order, new Map());
        return { token: order.token, parts: readReports(order, handle, ended.get(order)!) };
      }),

    async cancel({ order, handle }) {
      lastCallMs = performance.now();
      // Appending nothing keeps the time of the first cancel. Each wrapper looks for the marker at least once a second.
      await appendFile(cancelMarker(order, handle), '').catch(unlessMissing);
    },

    async release(order, handle) {
      if (!handle) {
        // A controller that was paused may still start the attempt.
        await mkdir(order.folder, { recursive: true, mode: 0o700 }).catch(() => {});
        await writeClaim(order, { host: hostname() }).catch(unlessMissing);
      }
      const claim = handle ?? (await readClaim(order));
      const hasOutcome = (index: number): boolean => existsSync(join(order.folder, `part-${index}/claim/outcome`));
      if (claim?.launcher && !order.parts.every(({ index }) => hasOutcome(index))) {
        await scriptOutput(localHost(), cancelScript(order.folder));
      } else if (claim?.supervisor) {
        await appendFile(cancelMarker(order, claim), '').catch(unlessMissing);
        killFormat1(order);
      }
    },

    doctor: async (resources) => [
      { ok: true, what: `${hostname()} offers ${vcpus} cores and ${Math.floor(memoryGib)} GiB` },
      ...resources.flatMap(checkOptions),
    ],
  };
}

function checkOptions(resource: Resource): Finding[] {
  try {
    resourceOptions(resourceSchema, resource);
    return [];
  } catch (error) {
    return [{ ok: false, what: errorMessage(error), fix: 'the only option is linkInputs, true or false' }];
  }
}
