import { Readable } from 'node:stream';
import { z } from 'zod';
import { RUN_STATUSES, type History } from '../../../core/index.js';
import { exportHistory } from '../../history/index.js';
import { attachment, streamed } from '../download.js';
import { integer, operation, type Operation } from '../operation.js';

const filter = z.strictObject({
  application: z.string().optional(),
  resource: z.string().optional(),
  status: z.enum(RUN_STATUSES).optional(),
  sinceS: integer(0, 1e11).optional().describe('Ended at or after this Unix time.'),
  untilS: integer(0, 1e11).optional().describe('Ended before this Unix time.'),
});

const cursor = z
  .string()
  .regex(/^-?\d+(\.\d+)?(e[-+]\d+)?_\d{1,15}$/, 'must be the `next` of a page')
  .transform((text) => ({ endedAtS: Number(text.split('_')[0]), id: Number(text.split('_')[1]) }));

const TYPES = { csv: 'text/csv', jsonl: 'application/jsonl' };

export const historyRoutes = (history: History): Operation[] => [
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
