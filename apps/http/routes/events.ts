import { filter } from 'rxjs';
import { z } from 'zod';
import type { ChangePage } from '../../../core/index.js';
import { validate } from '../../../descriptors/index.js';
import type { ChangeFeed } from '../change-feed.js';
import type { EventStreams } from '../event-streams.js';
import { integer, operation, type ApiOperation } from '../operation.js';
import { redactReason } from '../views.js';

const PHASES = ['monitor', 'analyze', 'plan', 'execute', 'knowledge'] as const;

const cursor = integer(0, Number.MAX_SAFE_INTEGER).optional();
const headers = { 'Last-Event-ID': cursor.describe('Replays the changes after this cursor. It overrides `after`.') };

export const eventRoutes = (streams: EventStreams, feed: ChangeFeed): ApiOperation[] => [
  operation({
    id: 'listChanges',
    method: 'get',
    path: '/v1/changes',
    summary: "A page of the changes of jobs' statuses, the oldest first",
    query: z.strictObject({
      after: cursor,
      limit: integer(0, 1000).default(1000).describe('With 0, only the latest cursor.'),
    }),
    response: 'Changes',
    async handle({ account, query }) {
      const page = await account.changes(query);
      return { ...page, changes: page.changes.map(redactReason) };
    },
  }),
  operation({
    id: 'watchJobs',
    method: 'get',
    path: '/v1/events',
    summary: "This server's events from now on, and the stored changes of jobs, as server-sent events",
    headers,
    query: z.strictObject({
      job: z.string().optional(),
      phase: z.enum(PHASES).optional(),
      after: cursor.describe('Replays the changes after this cursor.'),
    }),
    response: ['text/event-stream'],
    async handle({ account, query: { job, phase, after }, incoming, outgoing }) {
      if (job !== undefined) await account.job(job);
      const events$ = account.events$.pipe(
        filter((event) => (!job || event.jobId === job) && (!phase || event.phase === phase)),
      );
      if (phase && phase !== 'execute') return streams.open(events$, account.owner, outgoing);

      const { 'Last-Event-ID': lastId } = validate(z.object(headers), {
        'Last-Event-ID': incoming.headers['last-event-id'] || undefined,
      });
      const start = lastId ?? after ?? (await account.changes({ limit: 0 })).cursor;
      return streams.open(events$, account.owner, outgoing, async function* (signal) {
        // A reader that reconnects before the first change needs a cursor too.
        yield `id: ${start}\n\n`;
        for await (const page of feed.follow(start, account.restrict({}).owner, signal)) yield encodeChanges(page, job);
      });
    },
  }),
];

function encodeChanges({ changes }: ChangePage, job: string | undefined): string {
  const wanted = changes.filter(({ jobId }) => !job || jobId === job);
  const events = wanted.map((change) => ({ phase: 'execute', type: 'changed', ...redactReason(change) }));
  return events.map((event) => `id: ${event.cursor}\ndata: ${JSON.stringify(event)}\n\n`).join('');
}
