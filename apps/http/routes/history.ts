import { Readable } from 'node:stream';
import { z } from 'zod';
import { RUN_STATUSES, type History } from '../../../core/index.js';
import { exportHistory } from '../../history/index.js';
import { attachment, streamed } from '../download.js';
import { integer, operation, ownerFilter, period, type ApiOperation } from '../operation.js';
import type { HistoryReplays } from '../history-replays.js';

const filter = z.strictObject({
  application: z.string().optional(),
  resource: z.string().optional(),
  status: z.enum(RUN_STATUSES).optional(),
  ...period('Ended'),
});

const cursor = z
  .string()
  .regex(/^-?\d+(\.\d+)?(e[-+]\d+)?_\d{1,15}$/, 'must be the `next` of a page')
  .transform((text) => ({ endedAtS: Number(text.split('_')[0]), id: Number(text.split('_')[1]) }));

const TYPES = { csv: 'text/csv', jsonl: 'application/jsonl' };

export const historyRoutes = (history: History, replays: HistoryReplays): ApiOperation[] => [
  operation({
    id: 'listRuns',
    method: 'get',
    path: '/v1/history',
    summary: 'A page of runs, the newest first',
    query: filter.extend({ limit: integer(1, 1000).default(100), after: cursor.optional() }),
    response: 'Runs',
    async handle({ account, query: { limit, ...wanted } }) {
      const runs = await history.list(account.restrict({ ...wanted, limit: limit + 1 }));
      const last = runs[limit] && runs[limit - 1];
      return { runs: runs.slice(0, limit), next: last && `${last.endedAtS}_${last.id}` };
    },
  }),
  operation({
    id: 'countRuns',
    method: 'get',
    path: '/v1/history/applications',
    summary: 'Each application that has runs, the most recently run first',
    response: 'RunCounts',
    handle: async ({ account }) => ({ applications: await history.applications(10_000, account.restrict({})) }),
  }),
  operation({
    id: 'getAccuracy',
    method: 'get',
    path: '/v1/history/accuracy',
    summary: "A backtest of an application's estimates",
    weight: 100,
    query: z.strictObject({ application: z.string() }),
    response: 'Accuracy',
    handle: ({ account, query, signal }) => replays.accuracy(account, query.application, signal),
  }),
  operation({
    id: 'getAdvice',
    method: 'get',
    path: '/v1/advice',
    summary: 'The advised request for each application, with its saving in a replay',
    weight: 100,
    query: z.strictObject({ owner: ownerFilter }),
    response: 'Advice',
    handle: async ({ account, query, signal }) => ({ advice: await replays.advice(account, query, signal) }),
  }),
  operation({
    id: 'exportRuns',
    method: 'get',
    path: '/v1/history/export',
    summary: 'Every run that matches, as one file',
    weight: 100,
    query: filter.extend({ format: z.enum(['csv', 'jsonl']).default('csv') }),
    response: Object.values(TYPES),
    async handle({ account, query, outgoing }) {
      const pieces = exportHistory(history, account.restrict(query));
      // Read before the response begins, so that an error still gets its status code.
      const first = await pieces.next();
      const source = Readable.from(pieces, { objectMode: false });
      if (!first.done) source.push(first.value);
      const type = `${TYPES[query.format]}; charset=utf-8`;
      return streamed(source, outgoing, attachment(`history.${query.format}`, type));
    },
  }),
];
