import { InputError, type PolicyChoice } from '../../descriptors/index.js';
import type { Host, Move, Objective, Policies, SiteView, VmSpec } from './model/index.js';
import type { Random } from '../random.js';
import type { LiveModel } from './model.js';
import type { Action, SitePlan, Step } from './plan.js';
import { standingOf } from './standing.js';
import { Trial } from './trial.js';

const HOSTS_IN_USE: Objective = { name: 'hosts', lossOf: (host) => Math.sign(host.vms.length) };

export interface Brief extends Pick<Policies, 'placement' | 'migration'> {
  waiting: readonly VmSpec[];
  order: PolicyChoice['order'];
  random: Random;
  /** Whether to do nothing but place `waiting`. */
  onlyPlaces: boolean;
  /** How many empty hosts to keep on. Missing if hosts cannot be switched. */
  spareHosts: number | undefined;
}

type Outline = Pick<SitePlan, 'steps' | 'unplaced' | 'before' | 'expected' | 'objective' | 'utility'>;

/** Asks the policies, and turns their answers into steps. The model is left as it was. */
export function outline(model: LiveModel, brief: Brief): Outline {
  const { site } = model;
  const objective = brief.migration?.objective ?? HOSTS_IN_USE;
  const utilityOf = (moves: Move[]): number => {
    const ofHosts = site.hosts.reduce((sum, host) => sum + objective.lossOf(host, site), 0);
    const loss = moves.reduce((sum, move) => sum + (objective.moveLoss?.(move, site) ?? 0), ofHosts);
    return 1 / (1 + Math.max(loss, 0) / site.hosts.length);
  };
  const [before, utilityBefore] = [standingOf(site), utilityOf([])];

  return Trial.on(model, (trial) => {
    const writer = new StepWriter(model, trial, brief);
    // Migration goes first, so that no VM is placed only to be moved.
    const moves = brief.onlyPlaces ? [] : site.draft((draft) => brief.migration?.propose(draft, { type: 'tick' }));
    writer.migrate(moves);
    const unplaced = inOrder(brief).flatMap((spec) => (writer.place(spec) ? [] : spec.name));
    if (!brief.onlyPlaces && brief.spareHosts !== undefined) writer.keepSpare(brief.spareHosts);
    const utility = { before: utilityBefore, expected: utilityOf(moves) };
    return { steps: writer.steps, unplaced, before, expected: standingOf(site), objective: objective.name, utility };
  });
}

function inOrder({ waiting, order, random }: Brief): readonly VmSpec[] {
  if (order === 'largest')
    return waiting.toSorted((a, b) => b.cores - a.cores || (b.memoryGib ?? 0) - (a.memoryGib ?? 0));
  if (order !== 'random') return waiting;
  const drawn = waiting.map((spec) => ({ spec, draw: random() }));
  return drawn.sort((a, b) => a.draw - b.draw).map(({ spec }) => spec);
}

/** Writes steps down as it tries them. */
class StepWriter {
  readonly steps: Step[] = [];
  /** The steps that have taken a VM from each host. */
  readonly #departures = new Map<Host, Step[]>();
  readonly #running: SiteView;

  constructor(
    private readonly model: LiveModel,
    private readonly trial: Trial,
    private readonly brief: Brief,
  ) {
    this.#running = model.site.among({ accepts: (host) => host.state === 'on' });
  }

  migrate(moves: Move[]): void {
    for (const { vm, from, to, reason = 'the policy chose it' } of moves) {
      const step = this.#send({ type: 'migrate', vm: vm.name, from: from.name, host: to.name }, reason, to, from);
      if (!this.#departures.get(from)?.push(step)) this.#departures.set(from, [step]);
    }
    for (const [host, steps] of this.#departures) {
      const share = steps.reduce((sum, step) => sum + step.gainWatts, 0) / steps.length;
      if (host.vms.length === 0) for (const step of steps) step.gainWatts = share;
    }
  }

  /** A host is switched on only if none that is on will do. */
  place(spec: VmSpec): boolean {
    const { model, brief } = this;
    const vm = model.newVm(spec);
    const host = brief.placement.place(vm, this.#running) ?? brief.placement.place(vm, model.site);
    if (!host) return false;
    if (!model.site.fits(vm, host)) {
      throw new InputError(`the placement policy chose ${host.name}, where ${vm.name} does not fit`);
    }
    const reason = host.vms.length > 0 ? `fits beside the VMs of ${host.name}` : `opens ${host.name}`;
    this.#send({ type: 'place', vm: spec.name, host: host.name, spec }, reason, host);
    return true;
  }

  /** Switches empty hosts off or on until `count` are on. Those that idle most cheaply are kept. */
  keepSpare(count: number): void {
    const idleWatts = (host: Host): number => host.wattsAt(0) - host.offWatts;
    const empty = this.model.site.hosts
      .filter((host) => host.vms.length + host.departing === 0 && host.state !== 'failed')
      .sort((a, b) => Number(b.state === 'on') - Number(a.state === 'on') || idleWatts(a) - idleWatts(b));
    for (const [i, host] of empty.entries()) {
      if (i < count && host.state === 'off') {
        this.#add({ type: 'power-on', host: host.name }, 'keeps a host spare').gainWatts = -idleWatts(host);
      } else if (i >= count && host.state === 'on') {
        // The moves that emptied a host have been credited with it.
        const gainWatts = this.#departures.has(host) ? 0 : idleWatts(host);
        this.#add({ type: 'power-off', host: host.name }, 'holds no VM').gainWatts = gainWatts;
      }
    }
  }

  #send(action: Action & { vm: string }, reason: string, to: Host, from?: Host): Step {
    if (to.state === 'off') this.#add({ type: 'power-on', host: to.name }, `is needed for ${action.vm}`);
    const watts = (): number => to.expectedWatts + (from?.expectedWatts ?? 0);
    const before = watts();
    const step = this.#add(action, reason);
    step.gainWatts = before - watts();
    return step;
  }

  #add(action: Action, reason: string): Step {
    const step: Step = { ...action, reason, gainWatts: 0, status: 'pending' };
    this.trial.take(action);
    this.steps.push(step);
    return step;
  }
}
