import { match } from 'ts-pattern';
import { HostEstimates } from '../analyze/metrics.js';
import type { Host, HostState, Vm } from '../model/index.js';
import { PINNED, type LiveModel } from '../monitor/live-model.js';
import type { Action } from '../knowledge/plan.js';

/** Checks actions against the model, and takes them on it to predict their effect. */
export class ActionValidator {
  readonly #placed = new Map<string, Vm>();
  readonly #undo: (() => void)[] = [];

  #estimates: HostEstimates | undefined;

  constructor(private readonly model: LiveModel) {}

  /** The hosts' load and power after the actions taken so far. */
  get estimates(): HostEstimates {
    return (this.#estimates ??= new HostEstimates(this.model));
  }

  /** Runs the synchronous `work`, and then undoes the actions that it took. */
  static withUndo<T>(model: LiveModel, work: (validator: ActionValidator) => T): T {
    const validator = new ActionValidator(model);
    try {
      return work(validator);
    } finally {
      for (const undo of validator.#undo.reverse()) undo();
    }
  }

  /** Whether the site already is as `action` would leave it. */
  isDone(action: Action): boolean {
    const host = this.model.site.hostNamed(action.host);
    if (!('vm' in action)) return host?.state === (action.type === 'power-on' ? 'on' : 'off');
    const vm = this.#vmNamed(action.vm);
    return vm !== undefined && vm.host === host && !vm.movingFrom;
  }

  /** The reason that forbids `action` now, if there is one. */
  violation(action: Action): string | undefined {
    const host = this.model.site.hostNamed(action.host);
    if (!host) return `${action.host} has left the site`;
    if (host.state === 'failed') return `${host.name} is unavailable`;
    return match(action)
      .with({ type: 'power-on' }, () => undefined)
      .with({ type: 'power-off' }, () => (host.isEmpty ? undefined : `${host.name} holds a VM`))
      .with({ type: 'place' }, ({ vm, spec }) =>
        this.#vmNamed(vm) ? `there is a VM named ${vm} already` : this.#misfit(this.model.newVm(spec), host),
      )
      .with({ type: 'migrate' }, ({ vm: name, from }) => {
        const vm = this.#vmNamed(name);
        if (!vm) return `${name} has stopped`;
        if (vm.movingFrom) return `${name} is migrating already`;
        if (vm.host!.name !== from) return `${name} is on ${vm.host!.name} now`;
        // A disabled or drained host takes no VMs, but its own can leave.
        if (this.model.readings.get(from)!.state === 'silent') return `${from} is unavailable`;
        return vm.needs.includes(PINNED) ? `${name} cannot be moved now` : this.#misfit(vm, host);
      })
      .exhaustive();
  }

  take(action: Action): void {
    const { estimates } = this;
    const { site } = this.model;
    const host = site.hostNamed(action.host)!;
    if (!('vm' in action)) return this.#setState(host, action.type === 'power-on' ? 'on' : 'off');
    if (action.type === 'place') this.#placed.set(action.vm, this.model.newVm(action.spec));
    const vm = this.#vmNamed(action.vm)!;
    const put = (on: Host | undefined): void => {
      site.remove(vm);
      if (on) site.add(vm, on);
    };
    const from = vm.host;
    estimates.move(vm, from, host);
    put(host);
    this.#undo.push(() => put(from));
  }

  /** Makes `host` take no VMs, as draining does. */
  disable(host: Host): void {
    this.#setState(host, 'failed');
  }

  #setState(host: Host, to: HostState): void {
    const { state } = host;
    this.model.site.setState(host, to);
    this.#undo.push(() => this.model.site.setState(host, state));
  }

  #vmNamed(name: string): Vm | undefined {
    return this.#placed.get(name) ?? this.model.vms.get(name);
  }

  #misfit(vm: Vm, host: Host): string | undefined {
    if (host.state !== 'on') return `${host.name} is off`;
    if (this.model.site.breaksSpread(vm, host)) return `${vm.name} would be too close to another VM of ${vm.spread}`;
    return this.model.site.fits(vm, host) ? undefined : `${host.name} has no room for ${vm.name}`;
  }
}
