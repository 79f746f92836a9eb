import type { ServiceStatus } from 'mapek/plugin';
import type { Arrival } from '../../readers/index.js';
import { LongRunningVm, type VmOwner } from './long-running-vm.js';

const DEFAULT_TIMEOUT_S = 30;

/** A service as the workload gives it. Its `load` is its requests a second. */
export type ServiceArrival = Arrival & { replicas?: number };

/** A stream of requests, which is split evenly among the replicas that are up. With none up, all are dropped. */
export class Service {
  /** The replicas that have not been stopped or rejected, oldest first. */
  readonly replicas: Replica[] = [];
  /** A replica that is never placed. It gets all requests while no replica is up, and so counts them as dropped. */
  readonly #sink: Replica;
  #created = 0;

  constructor(
    readonly arrival: ServiceArrival,
    private readonly owner: VmOwner,
  ) {
    this.#sink = new Replica(this, arrival, owner);
    this.#sink.route(1);
  }

  get status(): ServiceStatus {
    const { name, cores, capCores = cores, cpuPerRequestS } = this.arrival;
    const { requestsPerS } = this.#sink;
    const servedPerS = this.replicas.reduce((total, replica) => total + replica.servedPerS, 0);
    const responsesS = this.replicas.reduce((total, replica) => total + replica.servedPerS * replica.responseS, 0);
    return {
      name: `${name}`,
      replicas: this.replicas.map(({ vm }) => vm),
      requestsPerS,
      servedPerS,
      responseS: servedPerS > 0 ? responsesS / servedPerS : 0,
      replicaCores: Math.min(cores, capCores),
      neededCores: requestsPerS * cpuPerRequestS!,
    };
  }

  addReplica(): Replica {
    const { arrival, owner } = this;
    const name = ++this.#created > 1 || arrival.replicas ? `${arrival.name}.${this.#created}` : arrival.name;
    const start = { arrivedS: owner.engine.nowS(), step: this.#sink.profileStep };
    const replica = new Replica(this, { ...arrival, name, durationS: undefined }, owner, start);
    this.replicas.push(replica);
    return replica;
  }

  removeReplica(replica: Replica): void {
    this.replicas.splice(this.replicas.indexOf(replica), 1);
    this.rebalance();
  }

  /** Call it after a replica has come up or gone down. */
  rebalance(): void {
    const up = this.replicas.filter(({ isLive }) => isLive).length;
    // The sink may share a replica's name, and the series keeps the last row of an instant.
    if (up > 0) this.#sink.route(0);
    for (const replica of this.replicas) replica.route(replica.isLive ? 1 / up : 0);
    if (up === 0) this.#sink.route(1);
  }

  close(): void {
    this.#sink.close();
  }
}

/**
 * One server of a service. On `c` cores at utilisation `ρ`, a request that needs `s` seconds of CPU is answered in
 * `s / (1 − ρ^c)`, or at the timeout. Requests beyond the CPU's capacity are dropped.
 */
export class Replica extends LongRunningVm {
  servedPerS = 0;
  responseS = 0;
  #share = 0;
  #askedPerS = 0;
  #sinceS = 0;

  constructor(
    readonly service: Service,
    ...args: ConstructorParameters<typeof LongRunningVm>
  ) {
    super(...args);
  }

  /** The whole service's rate. */
  get requestsPerS(): number {
    return this.stepValue;
  }

  get profileStep(): number {
    return this.step;
  }

  override get load(): number {
    return Math.min(1, (this.#share * this.stepValue * this.arrival.cpuPerRequestS!) / this.vm.cores);
  }

  /** Sets its share of the service's requests. */
  route(share: number): void {
    if (share === this.#share) return;
    this.update(() => (this.#share = share));
    if (this.cpu) this.owner.loadChanged(this);
    else this.sharesChanged();
  }

  override resume(): void {
    this.node!.watchers.add(this);
    super.resume();
  }

  override pause(): boolean {
    if (!super.pause()) return false;
    this.node!.watchers.delete(this);
    return true;
  }

  override close(): void {
    super.close();
    this.sharesChanged();
  }

  sharesChanged(): void {
    const { engine, counters, recorder } = this.owner;
    const { cpuPerRequestS, timeoutS = DEFAULT_TIMEOUT_S } = this.arrival;
    const atS = engine.nowS();
    const seconds = atS - this.#sinceS;
    counters.requests.asked += seconds * this.#askedPerS;
    counters.requests.served += seconds * this.servedPerS;
    counters.requests.responseS += seconds * this.servedPerS * this.responseS;
    this.#sinceS = atS;
    if (this.#share === 0 && this.#askedPerS === 0) return;

    const cores = this.cpu ? this.#burstCores() : 0;
    const serviceS = (cpuPerRequestS! * this.hostCoresPerCore) / (1 - this.slowdown);
    const requestsPerS = (this.#askedPerS = this.#share * this.stepValue);
    const servedPerS = (this.servedPerS = Math.min(requestsPerS, cores / serviceS));
    const busy = cores > 0 ? (requestsPerS * serviceS) / cores : 1;
    const queuedS = busy < 1 ? serviceS / Math.min(cores, 1) / (1 - busy ** Math.max(cores, 1)) : Infinity;
    const responseS = (this.responseS = Math.min(timeoutS, queuedS));
    recorder?.service?.({ atS, name: this.vm.name, requestsPerS, servedPerS, responseS });
  }

  protected override stepped(): void {
    if (!this.cpu) this.sharesChanged();
  }

  /** The most cores that it could get: the host's idle cores or its share by weight, within its own size and cap. */
  #burstCores(): number {
    const cpu = this.cpu!;
    const offered = cpu.isOverloaded
      ? cpu.level() * this.weight
      : Math.max(this.cores + cpu.cores - cpu.askedCores, (cpu.cores * this.weight) / cpu.weight);
    return Math.min(offered, this.capped(this.vm.cores * this.hostCoresPerCore));
  }
}
