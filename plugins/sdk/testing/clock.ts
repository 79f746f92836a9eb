import type { Clock, Controller } from 'mapek/plugin';

const MAX_TICKS_AT_ONE_TIME = 100;

/** Time that passes only when told to. Give it to `createController` as `clock`, with `timer: false`. */
export class SimulatedClock implements Clock {
  constructor(private timeS = 1_800_000_000) {}

  nowS(): number {
    return this.timeS;
  }

  /** Moves the time without ticking a controller. A negative number sets the clock back. */
  jump(seconds: number): void {
    this.timeS += seconds;
  }

  /** Ticks a controller at each time that it requests, until it is idle or `mostS` have passed. */
  async run(controller: Pick<Controller, 'tick'>, mostS = 86_400): Promise<void> {
    const endS = this.timeS + mostS;
    for (let ticks = 0; ;) {
      const { nextAtS } = await controller.tick();
      if (nextAtS === undefined) return;
      ticks = nextAtS > this.timeS ? 0 : ticks + 1;
      if (ticks > MAX_TICKS_AT_ONE_TIME)
        throw new Error('the controller keeps requesting ticks without time advancing');
      this.timeS = Math.max(this.timeS, Math.min(nextAtS, endS));
      if (nextAtS > endS) return;
    }
  }
}
