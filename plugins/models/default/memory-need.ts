import type { FeatureRow } from './design.js';

/**
 * The weight of a cause other than too little memory, against 1 for each kind of need: where the job has parameters to
 * tune, and where it has none. Each further configuration that runs out multiplies it by `perKill`.
 */
const OTHER_CAUSE = { withTunables: 1, usual: 0.01, perKill: 0.5 };

/** A need for memory with a Pareto prior, which makes twice what was too little the cheapest size to try next. */
class ParetoNeed {
  private leastKilled = Infinity;
  private mostKilled = 0;
  private leastEnough = Infinity;

  observe(memory: number, wasEnough: boolean): void {
    if (wasEnough) this.leastEnough = Math.min(this.leastEnough, memory);
    else [this.leastKilled, this.mostKilled] = [Math.min(this.leastKilled, memory), Math.max(this.mostKilled, memory)];
  }

  /** The probability that the need is above `memory` and explains all the runs, given the smallest that ran out. */
  massAbove(memory: number): number {
    const low = Math.max(memory, this.mostKilled);
    return Math.max(0, this.leastKilled / low - this.leastKilled / this.leastEnough);
  }
}

/**
 * What one input needs, from the sizes that it ran out of and succeeded in. It averages over three explanations: each
 * node needs some amount, all nodes together do, or the cause was something else.
 */
export class MemoryNeed {
  private readonly perNode = new ParetoNeed();
  private readonly total = new ParetoNeed();
  private readonly killed = new Set<number>();

  constructor(private readonly hasTunables: boolean) {}

  observe({ key, logMemory, nodes }: FeatureRow, wasEnough: boolean): void {
    if (!wasEnough) this.killed.add(key);
    this.perNode.observe(Math.exp(logMemory) / nodes, wasEnough);
    this.total.observe(Math.exp(logMemory), wasEnough);
  }

  /** The chance of running out of memory. `otherwise` is that chance if too little memory was not the cause. */
  chanceOfOverflow({ logMemory, nodes }: FeatureRow, otherwise: number): number {
    const { perNode, total, killed } = this;
    if (!killed.size) return otherwise;
    const other = OTHER_CAUSE[this.hasTunables ? 'withTunables' : 'usual'] * OTHER_CAUSE.perKill ** (killed.size - 1);
    const overflows = perNode.massAbove(Math.exp(logMemory) / nodes) + total.massAbove(Math.exp(logMemory));
    return (overflows + other * otherwise) / (perNode.massAbove(0) + total.massAbove(0) + other);
  }
}
