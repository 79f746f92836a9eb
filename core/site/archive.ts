import type { Infrastructure } from '../../descriptors/index.js';
import type { Clock } from '../clock.js';
import type { Documents, DocumentSummary } from '../knowledge/knowledge.js';
import type { Hardware } from './driver.js';
import type { SitePlan } from './plan.js';
import type { Histograms } from './profiles.js';

const PLANS_KEPT = 1000;
const TIDY_EVERY = 100;

/** Of a host that we have switched off. */
interface Mark {
  /** Until when it may still be shutting down. */
  untilS: number;
  /** It cannot tell a later controller. */
  hardware: Hardware | undefined;
}

type SwitchedOff = [host: string, mark: Mark][];

/** What the data-centre loop keeps in the knowledge base. */
export class Archive {
  #added = 0;

  constructor(
    private readonly documents: Documents,
    private readonly clock: Clock,
  ) {}

  async addPlan(plan: SitePlan): Promise<void> {
    await this.savePlan(plan);
    if (this.#added++ % TIDY_EVERY !== 0) return;
    const old = (await this.documents.list('site-plan')).slice(PLANS_KEPT);
    for (const { name } of old) await this.documents.remove('site-plan', name);
  }

  savePlan(plan: SitePlan): Promise<void> {
    return this.documents.put('site-plan', plan.id, plan, plan.madeAtS);
  }

  async plan(id: string): Promise<SitePlan | undefined> {
    const plan = (await this.documents.get('site-plan', id)) as SitePlan | undefined;
    const hasExpired = plan?.status === 'recommended' && this.clock.nowS() > plan.expiresAtS;
    return hasExpired ? { ...plan, status: 'expired' } : plan;
  }

  async plans(limit: number): Promise<SitePlan[]> {
    const summaries = await this.documents.list('site-plan', limit);
    return (await Promise.all(summaries.map(({ name }) => this.plan(name)))).filter((plan) => plan !== undefined);
  }

  saveSnapshot(name: string, snapshot: Infrastructure): Promise<void> {
    return this.documents.put('site-snapshot', name, snapshot, this.clock.nowS());
  }

  async snapshot(name: string): Promise<Infrastructure | undefined> {
    return (await this.documents.get('site-snapshot', name)) as Infrastructure | undefined;
  }

  snapshots(): Promise<DocumentSummary[]> {
    return this.documents.list('site-snapshot');
  }

  saveHistograms(histograms: Histograms): Promise<void> {
    return this.documents.put('site', 'profiles', histograms, this.clock.nowS());
  }

  async histograms(): Promise<Histograms | undefined> {
    return (await this.documents.get('site', 'profiles')) as Histograms | undefined;
  }

  async switchedOff(): Promise<Map<string, Mark>> {
    return new Map((await this.documents.get('site', 'off')) as SwitchedOff | undefined);
  }

  /** Without a `mark`, the host is no longer ours to switch on. */
  async markOff(host: string, mark?: Mark): Promise<void> {
    const change = (marks: unknown = []): SwitchedOff => {
      const others = (marks as SwitchedOff).filter(([name]) => name !== host);
      return mark ? [...others, [host, mark]] : others;
    };
    await this.documents.update('site', 'off', change, this.clock.nowS());
  }
}
