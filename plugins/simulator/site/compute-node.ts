import type { Engine } from '../engine.js';
import { SharedCpu } from './sharing.js';

interface ShareWatcher {
  sharesChanged(): void;
}

/** A machine that runs guests: one of the site's hosts, or a machine in the outside cloud. */
export class ComputeNode extends SharedCpu {
  #watchers: Set<ShareWatcher> | undefined = undefined;

  constructor(
    engine: Engine,
    cores: number,
    readonly name: string,
    /** Unknown for a cloud that does not state it. */
    readonly frequencyGhz: number | undefined,
  ) {
    super(engine, cores);
  }

  /** Watchers are notified of each change in the CPU shares. */
  get watchers(): Set<ShareWatcher> {
    return (this.#watchers ??= new Set());
  }

  protected override sharesChanged(): void {
    if (this.#watchers) for (const watcher of this.#watchers) watcher.sharesChanged();
  }
}
