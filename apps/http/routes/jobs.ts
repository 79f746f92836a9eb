import { posix } from 'node:path';
import { z } from 'zod';
import { JOB_STATUSES, type JobView } from '../../../core/index.js';
import { configurationSchema } from '../../../descriptors/index.js';
import { requestSchema, type Account } from '../../catalogue/index.js';
import { attachment, streamed } from '../download.js';
import { flag, integer, operation, ownerFilter, period, type ApiOperation } from '../operation.js';
import type { RateLimit } from '../rate-limit.js';
import { toJobDetail, toJobSummary } from '../views.js';

const MAX_LOG_BYTES = 2 ** 24;

const search = z.strictObject({
  name: z.string().optional().describe("Part of the job's name, in any case."),
  application: z.string().optional(),
  owner: ownerFilter,
  status: z.enum(JOB_STATUSES).optional(),
  live: flag.optional().describe('With `true`, only jobs that have not ended.'),
  ...period('Submitted'),
});

/** `closing` ends the long polls. */
export const jobRoutes = (rate: RateLimit, closing: AbortSignal): ApiOperation[] => [
  operation({
    id: 'submit',
    method: 'post',
    path: '/v1/jobs',
    summary: 'Submit a job. It is stored durably before the response',
    headers: { 'Idempotency-Key': z.string().optional().describe('The same key and request give the same job.') },
    body: requestSchema.extend({
      configuration: configurationSchema.optional().describe("A candidate's, to make its quote binding."),
      priority: z.int().optional().describe("Higher goes first among the caller's waiting jobs. Default 0."),
      after: z.array(z.string()).max(1000).optional().describe('The ids of jobs that must succeed first.'),
    }),
    status: 201,
    response: 'Job',
    async handle({ account, incoming, outgoing, body: { configuration, after, priority, ...request } }) {
      const key = incoming.headers['idempotency-key'] as string | undefined;
      const job = await account.submit(request, { key, configuration, after, priority });
      outgoing.setHeader('location', `jobs/${job.id}`);
      return toJobDetail(job);
    },
  }),
  operation({
    id: 'listJobs',
    method: 'get',
    path: '/v1/jobs',
    summary: 'A page of jobs, the newest first',
    query: search.extend({
      key: z.string().optional(),
      limit: integer(1, 1000).default(100),
      after: z.string().optional(),
    }),
    response: 'Jobs',
    async handle({ account, query: { limit, ...wanted } }) {
      const jobs = await account.jobs({ ...wanted, limit: limit + 1 });
      return { jobs: jobs.slice(0, limit).map(toJobSummary), next: jobs[limit] && jobs[limit - 1]!.id };
    },
  }),
  operation({
    id: 'listPipelines',
    method: 'get',
    path: '/v1/pipelines',
    summary: "The newest pipelines. The other operations on jobs take a pipeline's id too",
    weight: 10,
    query: search.pick({ owner: true }).extend({ limit: integer(1, 100).default(20) }),
    response: 'Pipelines',
    handle: async ({ account, query }) => ({ pipelines: (await account.pipelines(query)).map(toJobSummary) }),
  }),
  operation({
    id: 'getJobTotals',
    method: 'get',
    path: '/v1/jobs/totals',
    summary: 'How many jobs match, by status',
    weight: 10,
    query: search,
    response: 'JobTotals',
    handle: ({ account, query }) => account.totals(query),
  }),
  operation({
    id: 'getJob',
    method: 'get',
    path: '/v1/jobs/{id}',
    summary: 'A job, with its attempts and outputs',
    query: z.strictObject({ waitS: integer(0, 300).optional().describe('Wait up to this long for the job to end.') }),
    response: 'Job',
    handle: async ({ account, params, query: { waitS }, signal }) =>
      toJobDetail(await (waitS ? longPoll(account, params.id!, waitS, [signal, closing]) : account.job(params.id!))),
  }),
  operation({
    id: 'remove',
    method: 'delete',
    path: '/v1/jobs/{id}',
    summary: 'Delete an ended job and its files. Its runs and usage stay',
    response: 'Removal',
    handle: ({ account, params }) => account.remove(params.id!).then(() => ({ jobs: 1, runs: 0 })),
  }),
  operation({
    id: 'getRequest',
    method: 'get',
    path: '/v1/jobs/{id}/request',
    summary: 'The values and files that a job or pipeline was submitted with',
    response: 'PastRequest',
    handle: ({ account, params }) => account.request(params.id!),
  }),
  operation({
    id: 'cancel',
    method: 'post',
    path: '/v1/jobs/{id}/cancel',
    summary: 'Ask a job to stop. One that has ended is left as it is',
    status: 202,
    response: 'Job',
    handle: async ({ account, params }) => toJobDetail(await account.cancel(params.id!)),
  }),
  operation({
    id: 'getLogs',
    method: 'get',
    path: '/v1/jobs/{id}/logs',
    summary: "The end of a job's standard output or error",
    query: z.strictObject({
      stream: z.enum(['stdout', 'stderr']).optional(),
      part: integer(0, 1e6).optional(),
      attempt: integer(1, 1e6).optional(),
      mostBytes: integer(1, MAX_LOG_BYTES).optional().describe('Default 1 MiB.'),
      whole: flag
        .optional()
        .describe('The whole log, if its attempt has closed and `attempt` is given; otherwise the last 16 MiB.'),
    }),
    response: ['text/plain'],
    async handle({ account, params, query: { whole, ...query }, outgoing }) {
      const { attempt, part = 0, stream = 'stdout' } = query;
      const file = whole && attempt && (await account.logFile(params.id!, { attempt, part, stream }));
      if (file) return streamed(file.stream, outgoing, { 'content-type': 'text/plain; charset=utf-8' });
      const text = await account.logs(params.id!, whole ? { ...query, mostBytes: MAX_LOG_BYTES } : query);
      rate.chargeFor(account.owner, text);
      return new Response(text);
    },
  }),
  operation({
    id: 'getOutput',
    method: 'get',
    path: '/v1/jobs/{id}/outputs/{name}',
    summary: 'One of the files that a job made',
    response: ['application/octet-stream'],
    async handle({ account, params, outgoing }) {
      const { stream, bytes } = await account.output(params.id!, params.name!);
      const headers = attachment(posix.basename(params.name!), 'application/octet-stream');
      return streamed(stream, outgoing, { ...headers, 'content-length': `${bytes}` });
    },
  }),
];

/** Returns the job once it has ended, `waitS` has passed or one of the signals is aborted. */
async function longPoll(account: Account, id: string, waitS: number, signals: AbortSignal[]): Promise<JobView> {
  // Not `AbortSignal.any`, which on Node 20 leaks an entry in each long-lived signal.
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const timer = setTimeout(abort, signals.some(({ aborted }) => aborted) ? 0 : waitS * 1000);
  for (const signal of signals) signal.addEventListener('abort', abort);
  try {
    return await account.wait(id, { signal: stop.signal });
  } catch (error) {
    if (stop.signal.aborted) return await account.job(id);
    throw error;
  } finally {
    clearTimeout(timer);
    for (const signal of signals) signal.removeEventListener('abort', abort);
  }
}
