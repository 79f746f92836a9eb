import { InputError } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import type { Documents } from '../../knowledge/knowledge.js';
import type { Hardware } from '../driver.js';
import type { VmSpec } from '../model/index.js';
import { LoadHistory } from './load-history.js';
import type { SitePlan } from './plan.js';
import type { Histograms } from './profiles.js';
import { SnapshotStore } from './snapshots.js';

const MAX_PLANS = 1000;
const PRUNE_EVERY = 100;

/** Records that mapek has switched a host off. */
export interface PowerOffMark {
  /** Until when the host may still be shutting down. */
  untilS: number;
  /** A host that is off cannot report its hardware after a restart of the controller. */
  hardware: Hardware | undefined;
}

/** Records of mapek's own actions that a driver's reading does not show, by the name of a host or VM. */
export interface Marks {
  off: Map<string, PowerOffMark>;
  /** Switched on by mapek, so that `state: 'off'` in the descriptor no longer applies. */
  on: Map<string, true>;
  drained: Map<string, true>;
  /** The spread keys of the VMs that mapek has started. */
  spreads: Map<string, Pick<VmSpec, 'spread' | 'spreadBy'>>;
}

/** The loop's learnt state, apart from load profiles. */
export interface LearntState {
  /** From `Policies.save`. */
  policies: Record<string, string>;
  /** Start times that the loop has observed and the driver does not report. */
  arrivals: [vm: string, atS: number][];
}

type Entries<T> = [name: string, mark: T][];
type Mark<K extends keyof Marks> = Marks[K] extends Map<string, infer T> ? T : never;

/** The data-centre loop's plans, snapshots, marks and learnt state in the knowledge base. */
export class SiteStore {
  readonly snapshots: SnapshotStore;
  readonly loads: LoadHistory;
  #plansAdded = 0;

  constructor(
    private readonly documents: Documents,
    private readonly clock: Clock,
  ) {
    this.snapshots = new SnapshotStore(documents);
    this.loads = new LoadHistory(documents);
  }

  async addPlan(plan: SitePlan): Promise<void> {
    await this.savePlan(plan);
    if (this.#plansAdded++ % PRUNE_EVERY !== 0) return;
    const old = (await this.documents.list('site-plan')).slice(MAX_PLANS);
    for (const { name } of old) await this.documents.remove('site-plan', name);
  }

  savePlan(plan: SitePlan): Promise<void> {
    return this.documents.put('site-plan', plan.id, plan, plan.madeAtS);
  }

  /** Saves `plan` unless a controller has begun to apply it. */
  async saveUnlessBegun(plan: SitePlan): Promise<void> {
    const change = (stored: unknown = plan): unknown => ((stored as SitePlan).status === 'recommended' ? plan : stored);
    await this.documents.update('site-plan', plan.id, change, plan.madeAtS);
  }

  async plan(id: string): Promise<SitePlan | undefined> {
    const plan = (await this.documents.get('site-plan', id)) as SitePlan | undefined;
    if (!plan) return undefined;
    // Plans stored by earlier versions lack these fields.
    plan.warnings ??= [];
    for (const metrics of [plan.before, plan.expected, plan.after]) if (metrics) metrics.savableWatts ??= 0;
    if (plan.status === 'recommended' && this.clock.nowS() > plan.expiresAtS) plan.status = 'expired';
    return plan;
  }

  async requirePlan(id: string): Promise<SitePlan> {
    const plan = await this.plan(id);
    if (plan) return plan;
    throw new InputError(`there is no plan "${id}"`);
  }

  async plans(limit: number): Promise<SitePlan[]> {
    const summaries = await this.documents.list('site-plan', limit);
    return (await Promise.all(summaries.map(({ name }) => this.plan(name)))).filter((plan) => plan !== undefined);
  }

  async saveLearning(learning: LearntState, histograms: Histograms): Promise<void> {
    await this.documents.put('site', 'learning', learning, this.clock.nowS());
    await this.documents.put('site', 'profiles', histograms, this.clock.nowS());
  }

  async learning(): Promise<LearntState> {
    return (await this.#get<LearntState>('learning')) ?? { policies: {}, arrivals: [] };
  }

  histograms(): Promise<Histograms | undefined> {
    return this.#get('profiles');
  }

  async marks(): Promise<Marks> {
    const kinds = ['off', 'on', 'drained', 'spreads'] as const;
    const read = async (kind: keyof Marks): Promise<unknown[]> => [
      kind,
      new Map(await this.#get<Entries<unknown>>(kind)),
    ];
    return Object.fromEntries(await Promise.all(kinds.map(read))) as Marks;
  }

  /** Sets a mark on a host or VM, or clears it if `mark` is undefined. */
  async setMark<K extends keyof Marks>(kind: K, name: string, mark: Mark<K> | undefined): Promise<void> {
    const change = (marks: unknown = []): Entries<unknown> => {
      const others = (marks as Entries<unknown>).filter(([other]) => other !== name);
      return mark ? [...others, [name, mark]] : others;
    };
    await this.documents.update('site', kind, change, this.clock.nowS());
  }

  #get<T>(name: string): Promise<T | undefined> {
    return this.documents.get('site', name) as Promise<T | undefined>;
  }
}
