/** Keeps count of the work under way, so that a caller can wait for quiet. */
export class Activity {
  private readonly pending = new Set<Promise<unknown>>();

  constructor(private readonly onError: (error: unknown) => void) {}

  add(work: Promise<unknown>): void {
    const watched = work.catch(this.onError).finally(() => this.pending.delete(watched));
    this.pending.add(watched);
  }

  /** Resolves once nothing is under way, work that was added meanwhile included. */
  async quiet(): Promise<void> {
    while (this.pending.size) await Promise.all(this.pending);
  }
}
