import { filter } from 'rxjs';
import { z } from 'zod';
import type { History } from '../../../core/index.js';
import type { EventStreams } from '../event-streams.js';
import type { Metrics } from '../metrics.js';
import { operation, type Operation } from '../operation.js';

const PHASES = ['monitor', 'analyze', 'plan', 'execute', 'knowledge'] as const;

export const monitoringRoutes = (history: History, streams: EventStreams, { registry }: Metrics): Operation[] => [
  operation({
    id: 'watchJobs',
    method: 'get',
    path: '/v1/events',
    summary: 'What happens to jobs from now on, as server-sent events',
    query: z.strictObject({ job: z.string().optional(), phase: z.enum(PHASES).optional() }),
    response: ['text/event-stream'],
    async handle({ account, query: { job, phase }, outgoing }) {
      if (job !== undefined) await account.job(job);
      const wanted$ = account.events$.pipe(
        filter((event) => (!job || event.jobId === job) && (!phase || event.phase === phase)),
      );
      return streams.open(wanted$, account.owner, outgoing);
    },
  }),
  operation({
    id: 'getCaller',
    method: 'get',
    path: '/v1/me',
    summary: "The caller's identity",
    response: 'Caller',
    handle: async ({ account: { owner, isOperator } }) => ({ owner, isOperator }),
  }),
  operation({
    id: 'getMetrics',
    method: 'get',
    path: '/metrics',
    summary: 'Figures for Prometheus',
    access: 'operator',
    response: ['text/plain'],
    handle: async () => new Response(await registry.metrics(), { headers: { 'content-type': registry.contentType } }),
  }),
  operation({
    id: 'getHealth',
    method: 'get',
    path: '/healthz',
    summary: 'Whether the server and its knowledge base answer',
    access: 'anyone',
    response: 'Health',
    handle: () => history.head().then(() => ({ status: 'ok' as const })),
  }),
];
