import { coresOf, type Behaviour, type Simulator } from 'mapek/plugin';
import type { Backend, Clock, Order, PartEnd, PartReport, SimulatedResource } from 'mapek/plugin';
import { Engine, type Timer } from './engine.js';

export interface SimulatorOptions {
  /** Default `simulator`. */
  name?: string;
  /** An `Engine` is advanced by its creator. With any other clock, the backend catches up at each call. */
  clock: Clock;
  behave(order: Order, part: number): Behaviour;
  resources?: readonly SimulatedResource[];
  rents?: boolean;
  pollS?: number;
}

interface SimulatedPart {
  order: Order;
  behaviour: Behaviour;
  report: PartReport;
  submittedS: number;
  startedS?: number;
  timer?: Timer;
}

/** One resource's cores, handed out first come, first served. */
interface ResourceQueue {
  freeVcpus: number;
  waiting: Set<SimulatedPart>;
}

/** A backend that runs nothing: each part queues, boots, runs and meets its limits in simulated time. */
export function simulatedBackend(options: SimulatorOptions): Backend {
  const { name = 'simulator', clock, resources = [], rents, pollS = 0 } = options;
  const engine = clock instanceof Engine ? clock : new Engine(clock.nowS());
  const attempts = new Map<string, SimulatedPart[]>();
  const queues = new Map<string, ResourceQueue>();
  const resourceNamed = (resource: string): Partial<SimulatedResource> =>
    resources.find((r) => r.name === resource) ?? {};
  const queueOf = (resource: string): ResourceQueue => {
    if (!queues.has(resource))
      queues.set(resource, { freeVcpus: resourceNamed(resource).totalVcpus ?? Infinity, waiting: new Set() });
    return queues.get(resource)!;
  };
  const catchUp = (): void => engine.run(clock.nowS());

  function serve(queue: ResourceQueue): void {
    for (const part of queue.waiting) {
      if (coresOf(part.order) > queue.freeVcpus + 1e-9) break;
      queue.waiting.delete(part);
      queue.freeVcpus -= coresOf(part.order);
      run(part);
    }
  }

  function run(part: SimulatedPart): void {
    const { order, behaviour } = part;
    const { bootS = resourceNamed(order.resource.name).bootS, memoryGib, fails } = behaviour;
    const isKilled = memoryGib !== undefined && memoryGib > (order.memoryGib ?? Infinity);
    // Memory is taken to grow evenly over the run.
    const lifeS = behaviour.runtimeS * (isKilled ? order.memoryGib! / memoryGib : 1);
    const runtimeS = Math.min(lifeS, order.timeLimitS ?? Infinity);
    const status = runtimeS < lifeS ? 'timeout' : isKilled ? 'out-of-memory' : fails ? 'failed' : 'succeeded';
    const peakMemoryGib = isKilled ? order.memoryGib : memoryGib;
    part.startedS = engine.nowS() + (bootS ?? 0);
    part.report = { ...part.report, status: 'running', waitS: engine.nowS() - part.submittedS, bootS };
    part.timer = engine.at(part.startedS + runtimeS, () => end(part, status, { runtimeS, peakMemoryGib }));
  }

  function end(part: SimulatedPart, status: PartEnd, measures: Partial<PartReport>): void {
    const queue = queueOf(part.order.resource.name);
    if (part.report.status === 'running') queue.freeVcpus += coresOf(part.order);
    else if (part.report.status !== 'queued') return;
    engine.cancel(part.timer);
    queue.waiting.delete(part);
    part.report = { ...part.report, ...measures, status };
    serve(queue);
  }

  function stop({ token }: Order): void {
    catchUp();
    // In reverse order, so that the cores that a running part frees do not start a queued one.
    for (const part of attempts.get(token)?.toReversed() ?? []) {
      end(part, 'cancelled', {
        runtimeS: part.startedS === undefined ? undefined : Math.max(0, engine.nowS() - part.startedS),
      });
    }
  }

  function submit(order: Order, index: number): SimulatedPart {
    const part: SimulatedPart = {
      order,
      behaviour: options.behave(order, index),
      report: { index, status: 'queued' },
      submittedS: engine.nowS(),
    };
    const queue = queueOf(order.resource.name);
    const enqueue = (): void => void (queue.waiting.add(part), serve(queue));
    if (part.behaviour.waitS) part.timer = engine.after(part.behaviour.waitS, enqueue);
    else enqueue();
    return part;
  }

  return {
    name,
    rents,
    pollS,
    async start(order) {
      catchUp();
      if (!attempts.has(order.token))
        attempts.set(
          order.token,
          order.parts.map(({ index }) => submit(order, index)),
        );
      return {};
    },
    find: async ({ token }) => (attempts.has(token) ? {} : undefined),
    async poll(launched) {
      catchUp();
      return launched.map(({ order: { token, parts } }) => ({
        token,
        // A simulator keeps nothing across a restart.
        parts:
          attempts.get(token)?.map(({ report }) => report) ??
          parts.map(({ index }) => ({ index, status: 'lost' as const })),
      }));
    },
    cancel: async ({ order }) => stop(order),
    async release(order) {
      stop(order);
      attempts.delete(order.token);
    },
    async capacity({ name: resource }) {
      const { totalVcpus } = resourceNamed(resource);
      catchUp();
      const { freeVcpus, waiting } = queueOf(resource);
      const asked = [...waiting].reduce((sum, { order }) => sum + coresOf(order), 0);
      return totalVcpus === undefined ? {} : { totalVcpus, freeVcpus: freeVcpus - asked };
    },
  };
}

/** The backend and clock of one draw of a dry run. */
export const simulation: Simulator = (startS, resources, behave) => {
  const engine = new Engine(startS);
  return { engine, backend: simulatedBackend({ clock: engine, behave, resources }) };
};
