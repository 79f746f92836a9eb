// Single calls to a backend, with their results and errors as events. `BackendQueue` decides when each is made.
import { errorMessage, InputError } from '../../../descriptors/index.js';
import { partHasEnded, type Attempt, type Handle, type PartReport } from '../../knowledge/job-state.js';
import { NoCapacityError, QuotaError, RefusedError } from './backend.js';
import type { AttemptReport, Backend, LaunchedAttempt } from './backend.js';
import type { AttemptEvent, BackendCall, CollectedPart } from './job-event.js';
import type { Workspace } from './workspace.js';

/** Replaces a backend that is no longer configured. Every call fails, so cancelling its jobs times out and ends them. */
export function failingBackend(name: string): Backend {
  const fail = (): Promise<never> => Promise.reject(new Error(`the backend "${name}" is not among the plugins`));
  return { name, start: fail, find: fail, poll: fail, cancel: fail, release: fail };
}

/** Makes one call about an open attempt. Returns nothing for `cancel`: its result arrives in a later poll. */
export async function callBackend(
  call: BackendCall,
  { order, handle, parts, isAbandoned }: Attempt,
  backend: Backend,
  workspace: Workspace,
): Promise<AttemptEvent | undefined> {
  const { token } = order;
  try {
    switch (call) {
      case 'start':
        await workspace.checkInputs?.(order);
        return { type: 'started', token, handle: storable((await backend.start(order)) ?? {}, backend) };
      case 'find': {
        const found = await backend.find(order);
        return found ? { type: 'started', token, handle: storable(found, backend) } : { type: 'absent', token };
      }
      case 'cancel':
        await backend.cancel({ order, handle: handle! });
        return undefined;
      case 'collect': {
        const startMs = performance.now();
        await backend.collect?.({ order, handle: handle! }, { keepWork: order.keepsWork ?? false });
        const transferS = (performance.now() - startMs) / 1000;
        const collected: CollectedPart[] = [];
        for (const { index, status } of order.outputs.length ? parts : []) {
          if (status !== 'succeeded') continue;
          const { outputs, missing = [], problem } = await workspace.outputsOf(order, index);
          collected.push({
            index,
            outputs,
            problem: missing.length ? `no output matches ${missing.join(', ')}` : problem,
          });
        }
        return { type: 'collected', token, parts: collected, transferS };
      }
      case 'release': {
        await backend.release(order, handle, { keepFiles: isAbandoned ?? false });
        // Files that cannot be tidied or measured must not keep the attempt open.
        const bytes = await (async () => workspace.cleanUp?.(order, parts))().catch(() => undefined);
        return { type: 'released', token, diskBytes: Number.isFinite(bytes) ? bytes : undefined };
      }
    }
  } catch (error) {
    const reason = errorMessage(error);
    const isRefused = error instanceof RefusedError || (call === 'start' && error instanceof InputError);
    if (isRefused && (call === 'start' || call === 'find')) return { type: 'refused', token, cause: 'refused', reason };
    if (call !== 'start' || !(error instanceof NoCapacityError)) return { type: 'unreachable', token, reason };
    return { type: 'refused', token, cause: error instanceof QuotaError ? 'quota' : 'no-capacity', reason };
  }
}

/** Polls the attempts in one call. A malformed report marks only its own attempt as stale. */
export async function pollBackend(backend: Backend, attempts: LaunchedAttempt[]): Promise<AttemptEvent[]> {
  const reports: unknown = await backend.poll(attempts);
  if (!Array.isArray(reports)) throw new Error(`the backend "${backend.name}" must answer poll() with a list`);
  return (reports as AttemptReport[]).filter(Boolean).map(({ token, parts, handle }): AttemptEvent => {
    try {
      return { type: 'reported', token, parts: parts.map(validReport), handle: handle && storable(handle, backend) };
    } catch (error) {
      const reason = `the backend "${backend.name}" gave a malformed report: ${errorMessage(error)}`;
      return { type: 'unreachable', token, reason };
    }
  });
}

const MEASURES = ['runtimeS', 'peakMemoryGib', 'cpuS', 'waitS', 'bootS', 'transferS', 'allocatedCores'] as const;

/** Drops impossible measurements, such as a negative time after a clock was set back. */
function validReport(given: PartReport): PartReport {
  const { index, status, reason, exitCode } = given;
  if (!Number.isInteger(index)) throw new Error('each part needs its index');
  if (!(status === 'running' || status === 'queued' || status === 'unknown' || partHasEnded(status))) {
    return { index, status: 'unknown', reason: `the backend reports "${String(status)}"` };
  }
  const report: PartReport = { index, status };
  if (reason !== undefined) report.reason = String(reason);
  if (Number.isFinite(exitCode)) report.exitCode = exitCode;
  if (given.peakIsLowerBound) report.peakIsLowerBound = true;
  for (const key of MEASURES) if (Number.isFinite(given[key]) && given[key]! >= 0) report[key] = given[key];
  return report;
}

/** One handle that cannot be stored would fail the commit of every job in its batch. */
function storable(handle: Handle, { name }: Backend): Handle {
  try {
    return JSON.parse(JSON.stringify(handle)) as Handle;
  } catch (error) {
    throw new RefusedError(`the backend "${name}" gave a handle that is not JSON: ${errorMessage(error)}`);
  }
}
