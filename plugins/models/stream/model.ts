import { LRUCache } from 'lru-cache';
import { sum, type Distribution, type Estimate, type Run } from 'mapek/plugin';
import { Calibration } from './calibration.js';
import type { StreamQuery } from './features.js';
import { KernelDensity, mixture, withWholeMedian } from './kernel-density.js';
import { OwnerHistory, type Quantity, type RunningQuery } from './owner-history.js';

/** How many pairs of application and owner are remembered. */
const MAX_HISTORIES = 5000;
/** With this many successes an owner is predicted from their own runs alone. */
const OWN_RUNS = 5;
/** Until then, this many of the application's latest owners fill in. */
const MAX_OWNERS = 4;
/** A job without a request needs this many runs on its configuration. */
const MIN_MATCHES = 5;
const MAX_RUNNING = 64;

/** Predicts a job from similar runs of its application, without fitting across configurations. See docs/sizing.md. */
export class StreamModel {
  private readonly histories = new LRUCache<string, OwnerHistory>({ max: MAX_HISTORIES });
  /** For each application, the keys of the owners whose runs succeeded last, the latest first. */
  private readonly latestOwners = new LRUCache<string, string[]>({ max: MAX_HISTORIES });
  private readonly site = { runtimeS: new Calibration(), memoryGib: new Calibration() };
  /** For each owner, the sum of peak memory times runtime over their runs of any application. */
  private readonly usage = new LRUCache<string, { gibS: number; runs: number }>({ max: MAX_HISTORIES });

  learn(run: Run): void {
    const key = keyOf(run);
    let history = this.histories.get(key);
    if (!history) this.histories.set(key, (history = new OwnerHistory(run.owner ?? '', this.site)));
    history.learn(run);
    if (run.status !== 'succeeded') return;
    const others = this.latestOwners.get(run.application)?.filter((other) => other !== key) ?? [];
    this.latestOwners.set(run.application, [key, ...others].slice(0, MAX_OWNERS));
    if (!run.peakMemoryGib) return;
    const { gibS = 0, runs = 0 } = this.usage.get(run.owner ?? '') ?? {};
    this.usage.set(run.owner ?? '', { gibS: gibS + run.peakMemoryGib * run.runtimeS, runs: runs + 1 });
  }

  hasSucceeded(application: string): boolean {
    return this.latestOwners.has(application);
  }

  /**
   * Returns nothing where the runs are no evidence for this job: none has succeeded, too few were on its configuration,
   * or one of its parameters lies outside theirs. `running` are its owner's attempts that have not ended.
   */
  estimate(query: StreamQuery, running: readonly RunningQuery[] = []): Estimate | undefined {
    const own = this.histories.get(keyOf(query));
    const hasRequest = 'requestedTimeS' in query.parameters || 'requestedMemoryGib' in query.parameters;
    const sources = this.sourcesFor(query.application, own).flatMap(({ history, weight }) => {
      const forecasts = history.forecast(query, history === own ? running.slice(0, MAX_RUNNING) : []);
      return forecasts.runtimeS?.isExtrapolated === false ? [{ history, weight, forecasts }] : [];
    });
    const matches = sum(sources.map(({ forecasts }) => forecasts.runtimeS!.neighbours.matches));
    if (!sources.length || (!hasRequest && matches < MIN_MATCHES)) return undefined;

    const distribution = (quantity: Quantity): Distribution | undefined => {
      const parts = sources.flatMap(({ forecasts: { [quantity]: kernels }, weight }) =>
        kernels ? { kernels, weight } : [],
      );
      const { tailFactor } = sources[0]!.history.series[quantity].calibration;
      return parts.length ? new KernelDensity(mixture(parts), tailFactor) : undefined;
    };
    const runtimeS = distribution('runtimeS')!;
    const usages = sources.flatMap(({ history }) => this.usage.get(history.owner) ?? []);
    return {
      runtimeS: sources[0]!.history.hasWholeSeconds ? withWholeMedian(runtimeS) : runtimeS,
      memoryGib: distribution('memoryGib'),
      // An owner's failures may come from their inputs, so other owners' count only at their lowest.
      failure: own?.failure ?? Math.min(...sources.map(({ history }) => history.failure)),
      runs: sum(sources.map(({ history }) => history.runs)),
      isCalibrated: true,
      meanGibS: Math.max(0, ...usages.map(({ gibS, runs }) => gibS / runs)),
    };
  }

  /** The owner's own history, and other owners' in equal shares for the runs that it lacks. */
  private sourcesFor(application: string, own?: OwnerHistory): { history: OwnerHistory; weight: number }[] {
    const lacking = OWN_RUNS - (own?.successes ?? 0);
    const keys = lacking > 0 ? (this.latestOwners.get(application) ?? []) : [];
    const others = keys.flatMap((key) => this.histories.get(key) ?? []).filter((history) => history !== own);
    const borrowed = others.map((history) => ({
      history,
      weight: Math.min(lacking, history.successes) / others.length,
    }));
    return own ? [{ history: own, weight: own.successes }, ...borrowed] : borrowed;
  }
}

const keyOf = ({ application, owner = '' }: StreamQuery): string => `${application}\0${owner}`;
