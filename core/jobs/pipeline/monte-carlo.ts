// Simulates a pipeline task by task, many times, with runtimes drawn from the steps' predicted distributions.
import FlatQueue from 'flatqueue';
import { TimeSlice } from '../../concurrency.js';
import type { Random } from '../../random.js';
import { normalScore, shuffled, strata, triesFor, type StageOption, type TaskNode } from './stage.js';

/** One value for each draw. */
export interface PipelineDraws {
  timeS: Float64Array;
  cost: Float64Array;
  stages: { readyS: Float64Array; endS: Float64Array; cost: Float64Array }[];
}

/** Every call to `run` uses the same random numbers, so that two plans differ only by their options. */
export class MonteCarlo {
  private readonly children: number[][];
  private readonly commonScores: Float64Array[];
  private readonly scores: Float64Array;
  private readonly uniforms: Float64Array;
  /** Where each node starts to read `scores` and `uniforms`. Nodes of a large pipeline share them, at other draws. */
  private readonly offsets: Int32Array;

  constructor(
    private readonly nodes: readonly TaskNode[],
    stages: number,
    readonly draws: number,
    random: Random,
  ) {
    this.children = nodes.map(() => []);
    for (const [i, { parents }] of nodes.entries()) for (const parent of parents) this.children[parent]!.push(i);
    const uniform = strata(draws);
    const normal = uniform.map(normalScore);
    const blocks = Math.min(nodes.length, Math.ceil(2 ** 17 / draws));
    const pool = (values: Float64Array): Float64Array => {
      const all = new Float64Array(blocks * draws);
      for (let block = 0; block < blocks; block++) all.set(shuffled(values, random), block * draws);
      return all;
    };
    this.commonScores = Array.from({ length: stages }, () => shuffled(normal, random));
    [this.scores, this.uniforms] = [pool(normal), pool(uniform)];
    this.offsets = Int32Array.from(nodes, (_, i) => (i < blocks ? i * draws : random() * (blocks - 1) * draws));
  }

  /** `options` has one for each stage. Tasks take their pool's capacity in the order in which they become ready. */
  async run(options: readonly StageOption[], signal?: AbortSignal): Promise<PipelineDraws> {
    const column = (value = 0): Float64Array => new Float64Array(this.draws).fill(value);
    const stages = options.map(() => ({ readyS: column(Infinity), endS: column(), cost: column() }));
    const result = { timeS: column(), cost: column(), stages };
    const slice = new TimeSlice();
    for (let draw = 0; draw < this.draws; draw++) {
      this.runOnce(options, draw, result);
      if (slice.isDue) await slice.yield();
      signal?.throwIfAborted();
    }
    return result;
  }

  private runOnce(options: readonly StageOption[], draw: number, result: PipelineDraws): void {
    const { nodes, children, offsets, scores, uniforms } = this;
    const byName = new Map(options.map(({ pool }) => [pool, new Pool()]));
    const pools = options.map(({ pool }) => byName.get(pool)!);
    const common = options.map(({ commonVariance }, s) => Math.sqrt(commonVariance) * this.commonScores[s]![draw]!);
    const [readyAtS, unfinished] = [new Float64Array(nodes.length), new Int32Array(nodes.length)];
    const queue = new FlatQueue<number>();
    for (let i = 0; i < nodes.length; i++) if (!(unfinished[i] = nodes[i]!.parents.length)) queue.push(i, i * 1e-12);

    while (queue.length) {
      const i = queue.pop()!;
      const { stage, scale } = nodes[i]!;
      const readyS = readyAtS[i]!;
      let endS = readyS;
      if (stage !== undefined) {
        const option = options[stage]!;
        const z = common[stage]! + Math.sqrt(1 - option.commonVariance) * scores[offsets[i]! + draw]!;
        const tries = triesFor(uniforms[offsets[i]! + draw]!, option.failure);
        const { timeS, cost } = option.outcomeOf(scale * option.runtimeAt(z));
        endS =
          pools[stage]!.run(Math.max(readyS, option.notBeforeS), tries * timeS, option.share) + tries * option.waitS;
        const totals = result.stages[stage]!;
        totals.readyS[draw] = Math.min(totals.readyS[draw]!, readyS);
        totals.endS[draw] = Math.max(totals.endS[draw]!, endS);
        totals.cost[draw]! += tries * cost;
        result.cost[draw]! += tries * cost;
        result.timeS[draw] = Math.max(result.timeS[draw]!, endS);
      }
      for (const child of children[i]!) {
        readyAtS[child] = Math.max(readyAtS[child]!, endS);
        if (!--unfinished[child]!) queue.push(child, readyAtS[child]);
      }
    }
  }
}

/** A capacity of 1, first come first served. */
class Pool {
  private readonly running = new FlatQueue<number>();
  private free = 1 + 1e-9;
  private lastStartS = 0;

  /** Returns when the task ends. */
  run(readyS: number, durationS: number, share: number): number {
    if (!share) return readyS + durationS;
    let startS = Math.max(readyS, this.lastStartS);
    while (this.free < share && this.running.length) {
      startS = Math.max(startS, this.running.peekValue()!);
      this.free += this.running.pop()!;
    }
    this.free -= share;
    this.lastStartS = startS;
    this.running.push(share, startS + durationS);
    return startS + durationS;
  }
}
