import { createController, openKnowledge } from 'mapek';
import { fakeBackend, Faults, SimulatedClock } from 'mapek/testing';
import { onTestFinished } from 'vitest';

/** A job for the fake backend. `application` and `resource` add to those layers. */
export function jobOf({ application, resource, ...rest } = {}) {
  return {
    application: { name: 'solver', command: ['solve'], ...application },
    resources: [{ name: 'site', backend: 'fake', ...resource }],
    ...rest,
  };
}

/** A clock, a fake backend and a knowledge base that outlive their controllers. */
export class World {
  clock = new SimulatedClock();
  events = [];
  #controllers = [];

  /** With one controller started, and all closed when the test ends. `backend` has the fake's options. */
  static async forTest({ backend, ...options } = {}) {
    const world = new World(await openKnowledge(':memory:'), backend, options);
    onTestFinished(() => world.close());
    await world.start();
    return world;
  }

  constructor(knowledge, backend, options) {
    this.knowledge = knowledge;
    this.backend = fakeBackend({ clock: this.clock, ...backend });
    this.options = options;
  }

  /** Starts another controller. All its calls to the store and the backend go through `faults`. */
  async start(options = {}, faults = new Faults()) {
    const { jobs, history, documents } = this.knowledge;
    const leases = [];
    const acquireLease = async (ttlS) => leases[leases.push(await jobs.acquireLease(ttlS)) - 1];
    const knowledge = async () => ({
      jobs: faults.around({ ...jobs, acquireLease }),
      history: faults.around(history),
      documents,
      close: async () => {},
    });
    const { plugins = [], ...rest } = { ...this.options, ...options };
    Object.assign(this, { faults, leases });
    this.controller = await createController({
      clock: this.clock,
      timer: false,
      leaseS: 3600,
      plugins: [{ name: 'world', backends: [faults.around(this.backend)], knowledge }, ...plugins],
      ...rest,
    });
    this.controller.events$.subscribe((event) => this.events.push(event));
    this.#controllers.push(this.controller);
    return this.controller;
  }

  /** The latest controller's leases run out. It does not know. */
  async expire() {
    for (const lease of this.leases) await this.knowledge.jobs.releaseLease(lease);
  }

  /** The latest controller reaches nothing any more. */
  async kill() {
    this.faults.failNext(undefined, { times: Infinity });
    await this.controller.close();
    await this.expire();
  }

  async restart(options) {
    await this.kill();
    return this.start(options);
  }

  async submit(changes, options) {
    return (await this.controller.submit(jobOf(changes), options)).id;
  }

  run(mostS) {
    return this.clock.run(this.controller, mostS);
  }

  job(id) {
    return this.controller.job(id);
  }

  async statuses(ids) {
    return Promise.all(ids.map(async (id) => (await this.job(id)).status));
  }

  /** Submits a job and takes it as far as it goes. */
  async finish(changes, options) {
    const id = await this.submit(changes, options);
    await this.run();
    return this.job(id);
  }

  /** What the backend was given, in order. */
  get orders() {
    return [...this.backend.attempts.values()].map(({ order }) => order);
  }

  get starts() {
    return [...this.backend.attempts.values()].map(({ starts }) => starts);
  }

  runs() {
    return this.knowledge.history.list({ first: 'oldest', limit: 10_000 });
  }

  async close() {
    for (const controller of this.#controllers) await controller.close();
    await this.knowledge.close();
  }
}

export const endsOf = ({ attempts }) => attempts.map(({ end }) => end);

/** Holds the fake's calls of `method` until `open` is called. */
export function gate(world, method) {
  const real = world.backend[method];
  let open, arrive;
  const [opened, reached] = [new Promise((resolve) => (open = resolve)), new Promise((resolve) => (arrive = resolve))];
  world.backend[method] = async (...args) => (arrive(), await opened, real(...args));
  return { open, reached, remove: () => (world.backend[method] = real) };
}
