import type { Engine } from '../engine.js';
import { SharedCpu } from './sharing.js';

interface Watcher {
  sharesChanged(): void;
}

/** Where a guest runs: one of the site's hosts, or a machine in the outside cloud. */
export class ComputeNode extends SharedCpu {
  #watchers: Set<Watcher> | undefined = undefined;

  constructor(
    engine: Engine,
    cores: number,
    readonly name: string,
    /** Unknown for a cloud that does not state it. */
    readonly frequencyGhz: number | undefined,
  ) {
    super(engine, cores);
  }

  /** They are notified of each change in the CPU shares. */
  get watchers(): Set<Watcher> {
    return (this.#watchers ??= new Set());
  }

  protected override sharesChanged(): void {
    if (this.#watchers) for (const watcher of this.#watchers) watcher.sharesChanged();
  }
}
