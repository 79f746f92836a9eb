import { filter } from 'rxjs';
import { z } from 'zod';
import type { History } from '../../../core/index.js';
import type { EventStreams } from '../event-streams.js';
import type { Metrics } from '../metrics.js';
import { route, type Route } from '../route.js';

const PHASES = ['monitor', 'analyze', 'plan', 'execute', 'knowledge'] as const;

/** For those who watch the server and its jobs. */
export const watchingRoutes = (history: History, streams: EventStreams, { registry }: Metrics): Route[] => [
  route({
    id: 'watchJobs',
    method: 'get',
    path: '/v1/events',
    summary: 'What happens to jobs from now on, as server-sent events',
    query: z.strictObject({ job: z.string().optional(), phase: z.enum(PHASES).optional() }),
    answer: ['text/event-stream'],
    async handle({ account, query: { job, phase }, outgoing }) {
      if (job !== undefined) await account.job(job);
      const wanted$ = account.events$.pipe(
        filter((event) => (!job || event.jobId === job) && (!phase || event.phase === phase)),
      );
      return streams.open(wanted$, account.owner, outgoing);
    },
  }),
  route({
    id: 'getCaller',
    method: 'get',
    path: '/v1/me',
    summary: 'Who the server takes the caller for',
    answer: z.object({ owner: z.string(), isOperator: z.boolean() }),
    handle: ({ account: { owner, isOperator } }) => ({ owner, isOperator }),
  }),
  route({
    id: 'getMetrics',
    method: 'get',
    path: '/metrics',
    summary: 'Figures for Prometheus',
    access: 'operator',
    answer: ['text/plain'],
    handle: async () => new Response(await registry.metrics(), { headers: { 'content-type': registry.contentType } }),
  }),
  route({
    id: 'getHealth',
    method: 'get',
    path: '/healthz',
    summary: 'Whether the server and its knowledge base answer',
    access: 'anyone',
    answer: z.object({ status: z.literal('ok') }),
    handle: () => history.head().then(() => ({ status: 'ok' })),
  }),
];
