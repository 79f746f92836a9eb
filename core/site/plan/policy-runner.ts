import { createContext, Script } from 'node:vm';
import { errorMessage, type PolicyChoice } from '../../../descriptors/index.js';
import { wallClock } from '../../clock.js';
import { formatDuration } from '../../format.js';
import { PluginError } from '../../plugin-error.js';
import type { Random } from '../../random.js';
import type { EmitSiteEvent } from '../events.js';
import { makePolicies, type Policies, type SiteEvent, type SitePlugin } from '../model/index.js';
import type { LiveModel } from '../monitor/live-model.js';

/** A policy that has timed out is not called for this long, so that it cannot block the process in every cycle. */
const SUSPENSION_S = 3600;

export interface PolicyRunnerDeps {
  model: LiveModel;
  plugins: readonly SitePlugin[];
  random: Random;
  timeoutS: number;
  emit: EmitSiteEvent;
}

/** Runs the policies on the live model under a time limit, and keeps their failures from the other phases. */
export class PolicyRunner {
  /** Failures outside planning, which the next plan reports. */
  readonly #failures = new Set<string>();
  #policies: Policies;
  #suspendedUntilS = -Infinity;
  #needsRestore = true;

  constructor(
    readonly choice: PolicyChoice,
    private saved: Record<string, string>,
    private readonly deps: PolicyRunnerDeps,
  ) {
    this.#policies = this.#create();
  }

  get label(): string {
    const { name, placement, migration = placement } = this.choice;
    return name ?? [...new Set([placement, migration])].join(' + ');
  }

  /** Throws if a policy fails. */
  run<T>(work: (policies: Policies) => T): T {
    const { model, timeoutS } = this.deps;
    const timedOut = (): Error =>
      new PluginError(`the policy "${this.label}" did not return within ${formatDuration(timeoutS)} (policyTimeoutS)`);
    if (wallClock.nowS() < this.#suspendedUntilS) throw timedOut();
    if (this.#needsRestore) {
      this.#needsRestore = false;
      if (Object.keys(this.saved).length > 0) this.#attempt((policies) => policies.restore(this.saved, model.site));
      return this.run(work);
    }
    try {
      return runWithTimeout(() => work(this.#policies), timeoutS);
    } catch (error) {
      if ((error as { code?: string } | undefined)?.code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      // Interrupted code skips its `finally` blocks, so neither the model nor the policies can be trusted.
      model.rebuild();
      this.#policies = this.#create();
      this.#needsRestore = true;
      this.#suspendedUntilS = wallClock.nowS() + SUSPENSION_S;
      throw timedOut();
    }
  }

  notify(events: readonly SiteEvent[]): void {
    if (events.length === 0 || !this.#policies.isObserving) return;
    this.#attempt((policies) => events.forEach((event) => policies.notify(event, this.deps.model.site)));
  }

  /** The policies' learnt state, or their last saved state if saving fails. */
  save(): Record<string, string> {
    if (!this.#policies.isLearning) return this.saved;
    this.#attempt((policies) => (this.saved = { ...this.saved, ...policies.save(this.deps.model.site) }));
    return this.saved;
  }

  takeFailures(): string[] {
    const failures = [...this.#failures];
    this.#failures.clear();
    return failures;
  }

  /** Runs `work`, and reports a failure instead of throwing it. */
  #attempt(work: (policies: Policies) => unknown): void {
    try {
      this.run(work);
    } catch (error) {
      const message = errorMessage(error);
      if (this.#failures.size < 10) this.#failures.add(message);
      this.deps.emit({ phase: 'analyze', type: 'trouble', message });
    }
  }

  #create(): Policies {
    return makePolicies(this.choice, this.deps.plugins, this.deps.random);
  }
}

let sandbox: { script: Script; context: { work?: () => unknown } } | undefined;

/** A script's timeout is Node's only way to interrupt synchronous code. Each call starts a thread. It is not used for isolation. */
function runWithTimeout<T>(work: () => T, timeoutS: number): T {
  const { script, context } = (sandbox ??= { script: new Script('work()'), context: createContext() });
  context.work = work;
  try {
    return script.runInContext(context, { timeout: Math.ceil(timeoutS * 1000), displayErrors: false }) as T;
  } finally {
    context.work = undefined;
  }
}
