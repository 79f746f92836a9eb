import type { Host, Move, Objective, SiteDraft, Vm } from 'mapek/plugin';
import { numberOption, type PolicyOptions } from './options.js';

/** The search stops after this many trial moves that were not kept. Unlike a time limit, a count is reproducible. */
const MAX_FRUITLESS_MOVES = 100_000;

export const maxMovesOption = (options: PolicyOptions): number => numberOption(options, 'mostMoves', 1000, 1, Infinity);

/** Builds up moves on a draft, and keeps only those that lower an objective by more than they cost. */
export class Proposal {
  /** The hosts that have been given a VM. */
  readonly receivers = new Set<Host>();
  readonly #moved = new Set<Vm>();
  #fruitlessMoves = 0;

  constructor(
    readonly draft: SiteDraft,
    private readonly objective: Objective,
    private readonly maxMoves: number,
  ) {}

  get isFull(): boolean {
    return this.draft.moves.length >= this.maxMoves || this.#fruitlessMoves >= MAX_FRUITLESS_MOVES;
  }

  /** No VM is moved twice in one proposal. */
  canMove(vm: Vm): boolean {
    return !vm.movingFrom && !this.#moved.has(vm);
  }

  /** The gain in the objective from the moves of `steps`, or −∞ if it returns false. The draft is left as it was. */
  evaluate(steps: () => boolean): { gain: number; moves: Move[] } {
    const { draft, objective } = this;
    const kept = draft.moves.length;
    const isComplete = steps() && draft.moves.length <= this.maxMoves;
    const moves = draft.moves.slice(kept);
    const hosts = new Set<Host>();
    let gain = isComplete ? 0 : -Infinity;
    for (const move of isComplete ? moves : []) {
      hosts.add(move.from).add(move.to);
      gain -= objective.moveLoss?.(move, draft) ?? 0;
    }
    for (const host of hosts) gain -= objective.lossOf(host, draft);
    draft.undo(kept);
    for (const host of hosts) gain += objective.lossOf(host, draft);
    this.#fruitlessMoves += moves.length || 1;
    return { gain, moves };
  }

  /** Keeps the moves of whichever alternative gains the most, if any gains, and returns whether one did. */
  keepBest(alternatives: Iterable<() => boolean>): boolean {
    let best = { gain: 1e-9, moves: [] as Move[] };
    for (const steps of alternatives) {
      const trial = this.evaluate(steps);
      if (trial.gain > best.gain) best = trial;
    }
    for (const { vm, to, reason } of best.moves) {
      this.draft.tryMove(vm, to, reason);
      this.receivers.add(to);
      this.#moved.add(vm);
      this.#fruitlessMoves--;
    }
    return best.moves.length > 0;
  }

  keep(steps: () => boolean): boolean {
    return this.keepBest([steps]);
  }

  /** Moves `vm` on the draft if there is a host to go `to`, and returns whether it did. */
  move(vm: Vm, to: Host | undefined, reason: string): boolean {
    return to !== undefined && this.canMove(vm) && this.draft.tryMove(vm, to, reason);
  }
}
