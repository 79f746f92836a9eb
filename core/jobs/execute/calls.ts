import { errorMessage } from '../../../descriptors/index.js';
import { NoCapacityError, RefusedError, type Backend } from './backend.js';
import type { AttemptEvent, Call } from './job-event.js';
import type { Attempt } from '../../knowledge/job-state.js';
import type { Workspace } from './workspace.js';

/** Makes one call about an open attempt, and says what came of it. A cancel that went out is no news yet. */
export async function perform(
  call: Call,
  { order, handle, parts }: Attempt,
  backend: Backend,
  workspace: Workspace,
): Promise<AttemptEvent | undefined> {
  const { token } = order;
  try {
    switch (call) {
      case 'start':
        return { type: 'started', token, handle: (await backend.start(order)) ?? {} };
      case 'find': {
        const found = await backend.find(order);
        return found ? { type: 'started', token, handle: found } : { type: 'absent', token };
      }
      case 'cancel':
        await backend.cancel({ order, handle: handle! });
        return undefined;
      case 'collect': {
        const startMs = performance.now();
        await backend.collect?.({ order, handle: handle! }, { keepWork: order.keepsWork ?? false });
        const transferS = (performance.now() - startMs) / 1000;
        const collected = [];
        for (const { index, status } of order.outputs.length ? parts : []) {
          if (status === 'succeeded') collected.push({ index, ...(await workspace.outputsOf(order, index)) });
        }
        return { type: 'collected', token, parts: collected, transferS };
      }
      case 'release':
        await backend.release(order, handle);
        return { type: 'released', token };
    }
  } catch (error) {
    const reason = errorMessage(error);
    if (call === 'start' && error instanceof NoCapacityError)
      return { type: 'refused', token, end: 'no-capacity', reason };
    if (call === 'start' && error instanceof RefusedError) return { type: 'refused', token, end: 'refused', reason };
    return { type: 'unreachable', token, reason };
  }
}
