import { wallClock } from 'mapek/plugin';
import type { Backend, Capacity, Clock, Measures, Order, PartEnd, PartReport } from 'mapek/plugin';
import { Faults } from './faults.js';

/** A part's simulated behaviour. By default it succeeds after 60 s. */
export interface Script extends Partial<Measures> {
  status?: PartEnd;
  exitCode?: number;
}

export interface FakeBackendOptions extends Pick<Backend, 'rents' | 'pollS'> {
  /** Default `fake`. */
  name?: string;
  clock?: Clock;
  /** Called once for each part. `start` rethrows its errors, such as a `NoCapacityError`. */
  script?: (order: Order, part: number) => Script;
  capacity?: Backend['capacity'] | Capacity;
  /** To share with other fakes. */
  faults?: Faults;
}

export interface FakeAttempt {
  order: Order;
  /** How many times the order arrived. It still runs only once. */
  starts: number;
  startedAtS: number;
  stoppedAtS?: number;
  scripts: Script[];
}

export interface FakeBackend extends Backend {
  faults: Faults;
  /** Every attempt that was started, by token. */
  attempts: Map<string, FakeAttempt>;
  /** The tokens that hold a machine now. */
  held: Set<string>;
}

/** A backend that runs nothing, keeps its attempts in memory and can fail any call. It outlives its controllers. */
export function fakeBackend(options: FakeBackendOptions = {}): FakeBackend {
  const { name = 'fake', clock = wallClock, script = () => ({}), faults = new Faults(), capacity } = options;
  const attempts = new Map<string, FakeAttempt>();
  const held = new Set<string>();
  const stop = (token: string): void => {
    const attempt = attempts.get(token);
    if (attempt) attempt.stoppedAtS ??= clock.nowS();
  };
  const release = (token: string): void => {
    stop(token);
    held.delete(token);
  };
  const backend: Backend = {
    name,
    rents: options.rents,
    pollS: options.pollS,
    async start(order) {
      const { token, parts } = order;
      const attempt = attempts.get(token) ?? {
        order,
        starts: 0,
        startedAtS: clock.nowS(),
        scripts: parts.map(({ index }) => script(order, index)),
      };
      attempts.set(token, attempt);
      attempt.starts++;
      held.add(token);
      return {};
    },
    find: async ({ token }) => (attempts.has(token) ? {} : undefined),
    poll: async (launched) =>
      launched.flatMap(({ order: { token } }) => {
        const attempt = attempts.get(token);
        return attempt ? { token, parts: attempt.scripts.map((_, i) => reportOn(attempt, i, clock.nowS())) } : [];
      }),
    cancel: async ({ order }) => stop(order.token),
    collect: async () => {},
    release: async ({ token }) => release(token),
    capacity: typeof capacity === 'object' ? async () => capacity : capacity,
    machines: async () => [...held].map((token) => ({ id: `machine-of-${token}`, token })),
    remove: async (machines) => machines.forEach(({ token }) => release(token)),
  };
  return { ...faults.around(backend), faults, attempts, held };
}

/** A part queues, boots, stages its files and runs. It is killed at the order's limits. */
function reportOn({ order, scripts, startedAtS, stoppedAtS }: FakeAttempt, i: number, nowS: number): PartReport {
  const { index } = order.parts[i]!;
  const script = scripts[i]!;
  const { runtimeS: wantedS = 60, waitS = 0, bootS = 0, transferS = 0, peakMemoryGib = 0 } = script;
  const { timeLimitS = Infinity, memoryGib = Infinity } = order;
  const ranS = (stoppedAtS ?? nowS) - startedAtS - waitS - bootS - transferS;
  const runtimeS = Math.min(wantedS, timeLimitS);
  if (ranS < runtimeS)
    return { index, status: stoppedAtS !== undefined ? 'cancelled' : ranS < 0 ? 'queued' : 'running' };
  if (peakMemoryGib > memoryGib)
    return { ...script, index, runtimeS, status: 'out-of-memory', peakMemoryGib: memoryGib };
  const status = wantedS > timeLimitS ? 'timeout' : (script.status ?? (script.exitCode ? 'failed' : 'succeeded'));
  return { ...script, index, runtimeS, status };
}
