import { pluralize } from '../../format.js';
import type { Action, SitePlan, Step } from '../knowledge/plan.js';
import { byDecreasingSize, spareHostChanges } from '../model/index.js';
import type { Host, Move, Policies, SiteView, Vm, VmSpec } from '../model/index.js';
import { PINNED, type LiveModel } from '../monitor/live-model.js';
import { ActionValidator } from './validator.js';

const MAX_NAMES_SHOWN = 5;

/** Optimising the whole site, placing new VMs, or emptying one host. */
export type PlanGoal =
  { type: 'optimize' } | { type: 'place'; vms: readonly VmSpec[] } | { type: 'drain'; host: string };

export interface PlanInputs {
  goal: PlanGoal;
  policies: Policies;
  /** How many empty hosts to keep on, if hosts can be switched. */
  spareHosts: number;
}

export type PlanBody = Omit<SitePlan, 'id' | 'status' | 'policy' | 'madeAtS' | 'expiresAtS'>;

/** Asks the policies, and turns their answers into steps. The model is left unchanged. */
export function buildPlan(model: LiveModel, inputs: PlanInputs): PlanBody {
  const { site } = model;
  const { goal, policies } = inputs;
  const utility = (moves: Move[]): number => 1 / (1 + Math.max(policies.loss(site, moves), 0) / site.hosts.length);
  const drains = goal.type === 'drain' ? goal.host : undefined;
  const utilityBefore = utility([]);

  return ActionValidator.withUndo(model, (validator) => {
    const before = validator.estimates.metrics();
    const writer = new StepWriter(model, validator, inputs);
    if (goal.type === 'drain') writer.drain(site.hostNamed(goal.host)!);
    else if (goal.type === 'place') writer.place(goal.vms);
    else {
      // Migration goes first, so that no VM is placed only to be moved.
      for (const move of policies.propose(site, { type: 'tick' })) writer.migrate(move);
      writer.place(model.waiting);
      if (site.canSwitchHosts) writer.keepSpareHosts();
    }
    return {
      steps: writer.steps,
      ...(drains !== undefined && { drains }),
      unplaced: writer.unplaced,
      warnings: [...writer.warnings, ...remainingProblems(site, validator, drains)],
      before,
      expected: validator.estimates.metrics(),
      objective: policies.objectiveName,
      utility: { before: utilityBefore, expected: utility(writer.moves) },
    };
  });
}

export function listNames(names: readonly string[]): string {
  const more = names.length - MAX_NAMES_SHOWN;
  return names.slice(0, MAX_NAMES_SHOWN).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** Warnings about the problems that remain after the plan's steps. */
function* remainingProblems(site: SiteView, { estimates }: ActionValidator, drained?: string): Iterable<string> {
  const [overloaded, unavailable]: [string[], string[]] = [[], []];
  for (const host of site.hosts) {
    if (estimates.isOverloaded(host)) overloaded.push(host.name);
    if (host.state === 'failed' && host.vms.length > 0 && host.name !== drained) unavailable.push(host.name);
  }
  if (overloaded.length > 0)
    yield `${pluralize(overloaded.length, 'host')} will still be overloaded: ${listNames(overloaded)}.`;
  if (unavailable.length > 0)
    yield `VMs remain on ${pluralize(unavailable.length, 'unavailable host')}: ${listNames(unavailable)}.`;
  const together = site.spreadViolations().map(({ name }) => name);
  if (together.length > 0) yield `These VMs still share a host or rack against their spread: ${listNames(together)}.`;
}

/** Takes actions on the model, and records each as a step. */
class StepWriter {
  readonly steps: Step[] = [];
  readonly moves: Move[] = [];
  readonly unplaced: string[] = [];
  readonly warnings: string[] = [];
  /** The steps that have taken a VM from each host. */
  readonly #departures = new Map<Host, Step[]>();
  readonly #running: SiteView;

  constructor(
    private readonly model: LiveModel,
    private readonly validator: ActionValidator,
    private readonly inputs: PlanInputs,
  ) {
    this.#running = model.site.among({ accepts: (host) => host.state === 'on' });
  }

  migrate(move: Move): void {
    const { vm, from, to, reason = 'the policy chose it' } = move;
    const step = this.#send({ type: 'migrate', vm: vm.name, from: from.name, host: to.name }, reason, to, from);
    if (!this.#departures.get(from)?.push(step)) this.#departures.set(from, [step]);
    this.moves.push(move);
  }

  place(specs: readonly VmSpec[]): void {
    const { nowS } = this.model.site;
    const ranked = specs.map((spec) => {
      const { name, kind, cores, memoryGib = 0 } = spec;
      return { spec, rank: this.inputs.policies.rank({ name, kind, cores, memoryGib, arrivedS: nowS }, nowS) };
    });
    for (const { spec } of ranked.sort((a, b) => a.rank - b.rank)) {
      const host = this.#chooseHost(this.model.newVm(spec));
      const reason = host?.vms.length ? `fits beside the VMs of ${host.name}` : `opens ${host?.name}`;
      if (host) this.#send({ type: 'place', vm: spec.name, host: host.name, spec }, reason, host);
      else this.unplaced.push(spec.name);
    }
    if (this.unplaced.length > 0) this.warnings.push(`No host has room for ${listNames(this.unplaced)}.`);
  }

  /** Moves every VM off `from`, the largest first, to where the placement policy puts it. */
  drain(from: Host): void {
    this.validator.disable(from);
    const [pinned, withoutRoom]: [string[], string[]] = [[], []];
    for (const vm of from.vms.toSorted(byDecreasingSize)) {
      const isMovable = !vm.movingFrom && !vm.needs.includes(PINNED);
      const to = isMovable && this.#chooseHost(vm);
      if (to) this.migrate({ vm, from, to, reason: `drains ${from.name}` });
      else (isMovable ? withoutRoom : pinned).push(vm.name);
    }
    this.unplaced.push(...withoutRoom, ...pinned);
    const stay = `${from.name} will not be empty:`;
    if (withoutRoom.length > 0) this.warnings.push(`${stay} no other host has room for ${listNames(withoutRoom)}.`);
    if (pinned.length > 0) this.warnings.push(`${stay} ${listNames(pinned)} cannot be migrated now.`);
  }

  keepSpareHosts(): void {
    const { on, off } = spareHostChanges(this.model.site, this.inputs.spareHosts);
    for (const host of on) this.#add({ type: 'power-on', host: host.name }, 'keeps a host spare', [host]);
    for (const host of off) {
      const step = this.#add({ type: 'power-off', host: host.name }, 'holds no VM', [host]);
      // The saving is credited to the moves that made it possible.
      const moves = this.#departures.get(host) ?? [];
      for (const move of moves) move.gainWatts += step.gainWatts / moves.length;
      if (moves.length > 0) step.gainWatts = 0;
    }
  }

  /** A host is switched on only if the policy chooses none that is on. */
  #chooseHost(vm: Vm): Host | undefined {
    const { policies } = this.inputs;
    const host = policies.place(vm, this.#running, this.model.site) ?? policies.place(vm, this.model.site);
    // Only a replay may overfill a host.
    return host && this.model.site.fits(vm, host) ? host : undefined;
  }

  #send(action: Action & { vm: string }, reason: string, to: Host, from?: Host): Step {
    if (to.state === 'off') this.#add({ type: 'power-on', host: to.name }, `is needed for ${action.vm}`, [to]);
    return this.#add(action, reason, from ? [from, to] : [to]);
  }

  #add(action: Action, reason: string, hosts: Host[]): Step {
    const watts = (): number => hosts.reduce((sum, host) => sum + this.validator.estimates.watts(host), 0);
    const wattsBefore = watts();
    this.validator.take(action);
    const step: Step = { ...action, reason, gainWatts: wattsBefore - watts(), status: 'pending' };
    this.steps.push(step);
    return step;
  }
}
