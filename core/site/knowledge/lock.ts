import { randomUUID } from 'node:crypto';
import { InputError } from '../../../descriptors/index.js';
import { wallClock } from '../../clock.js';
import type { Documents } from '../../knowledge/knowledge.js';

const LEASE_S = 30;

interface SiteLease {
  holder?: string;
  untilS: number;
  /** The plan that was last begun. */
  planId?: string;
}

/** Lets one controller at a time act on a site. It expires 30 s after its holder has died. */
export class SiteLock {
  readonly #holder = randomUUID();
  #untilS = 0;

  constructor(private readonly documents: Documents) {}

  get isHeld(): boolean {
    return wallClock.nowS() < this.#untilS;
  }

  /** Runs `work` under the lock. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    const { holder, untilS, planId } = await this.#extend(LEASE_S, true);
    if (holder !== this.#holder) {
      const leftS = Math.ceil(untilS - wallClock.nowS());
      const what = planId === undefined ? 'a plan' : `plan ${planId}`;
      throw new InputError(`another controller is applying ${what}; if it has died, try again in ${leftS} s`);
    }
    // If renewals fail, `isHeld` becomes false.
    const timer = setInterval(() => void this.#extend(LEASE_S, false).catch(() => {}), (LEASE_S * 1000) / 3);
    try {
      return await work();
    } finally {
      clearInterval(timer);
      await this.#extend(0, false);
    }
  }

  async lastPlanId(): Promise<string | undefined> {
    return ((await this.documents.get('site', 'lock')) as SiteLease | undefined)?.planId;
  }

  async begin(planId: string): Promise<void> {
    await this.documents.update('site', 'lock', (lease) => ({ ...(lease as SiteLease), planId }), wallClock.nowS());
  }

  async #extend(seconds: number, mayTake: boolean): Promise<SiteLease> {
    const nowS = wallClock.nowS();
    const change = (stored: unknown = { untilS: 0 }): SiteLease => {
      const lease = stored as SiteLease;
      const isOurs = lease.holder === this.#holder || (mayTake && lease.untilS <= nowS);
      return isOurs ? { ...lease, holder: this.#holder, untilS: nowS + seconds } : lease;
    };
    const lease = await this.documents.update('site', 'lock', change, nowS);
    this.#untilS = lease.holder === this.#holder ? lease.untilS : 0;
    return lease;
  }
}
