export interface Fault {
  /** How many matching calls succeed first. Default 0. */
  skip?: number;
  /** How many then fail. Default 1. */
  times?: number;
  /** With `after`, the call has its effect and only its answer is lost. Default `before`. */
  when?: 'before' | 'after';
  error?: Error;
}

type PendingFault = Required<Omit<Fault, 'error'>> & { method?: string; error?: Error };

/** Makes calls fail on demand. One instance can wrap several objects, and then counts their calls as one sequence. */
export class Faults {
  private readonly counts = new Map<string, number>();
  private armed: PendingFault[] = [];

  /** Fails the next call of `method`, or with none the next call of any. */
  failNext(method?: string, { skip = 0, times = 1, when = 'before', error }: Fault = {}): void {
    this.armed.push({ method, skip, times, when, error });
  }

  /** From now on, nothing fails. */
  clear(): void {
    this.armed = [];
  }

  /** How often `method`, or any method, has been called. Failed calls count. */
  calls(method?: string): number {
    return method ? (this.counts.get(method) ?? 0) : [...this.counts.values()].reduce((a, b) => a + b, 0);
  }

  /** A copy of a plain object of async methods, such as a backend or a store, whose calls can fail. */
  around<T extends object>(target: T): T {
    const members = Object.entries(target).map(([name, member]: [string, unknown]) => [
      name,
      typeof member === 'function' ? (...args: unknown[]) => this.call(name, () => member.apply(target, args)) : member,
    ]);
    return Object.fromEntries(members) as T;
  }

  private async call(method: string, effect: () => unknown): Promise<unknown> {
    this.counts.set(method, this.calls(method) + 1);
    const fault = this.armed.find((armed) => (armed.method ?? method) === method && armed.times > 0);
    if (!fault || fault.skip-- > 0) return effect();
    fault.times--;
    if (fault.when === 'after') await effect();
    throw fault.error ?? new Error(`${method} was made to fail`);
  }
}
