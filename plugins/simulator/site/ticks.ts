import { Timer } from '../engine.js';
import { withActions } from './actions.js';
import type { RunComponents } from './components.js';

/** Schedules the periodic measurement of loads, and the decisions that follow each. */
export function startTicks(run: RunComponents): void {
  const { engine, setup } = run.state;
  const { periodS } = setup;
  let ticks = setup.loop ? 0 : 1;
  const decide = new Timer(() => {
    engine.set(due, ++ticks * periodS);
    tick(run);
  });
  // Reschedules at the same timestamp, so that load changes due now run before the tick.
  const due = engine.at(ticks * periodS, () => engine.set(decide, engine.nowS()));
}

function tick(run: RunComponents): void {
  const { state, scheduler } = run;
  state.measure();
  state.notify({ type: 'tick' });
  if (state.policies.isControlling) {
    state.site.setTime(state.engine.nowS());
    withActions(run, (actions) => state.policies.control(actions));
  }
  // A live plan migrates first, then places waiting VMs, and then switches hosts.
  if (!state.setup.loop) scheduler.serve();
  scheduler.migrations.consider({ type: 'tick' });
  if (state.setup.loop) scheduler.serve();
  scheduler.switchSpareHosts();
}
