import { hasEnded } from '../../../core/index.js';
import type { JobSummary } from '../../http/views.js';

export const shownStatus = ({ status, isCancelling }: JobSummary): string =>
  isCancelling && !hasEnded(status) ? 'stopping' : status;

/** How long a running job has run so far, in whole seconds. */
export const elapsedS = ({ status, startedAtS }: JobSummary, nowS: number): number | undefined =>
  status === 'running' && startedAtS !== undefined ? Math.max(0, Math.floor(nowS - startedAtS)) : undefined;
