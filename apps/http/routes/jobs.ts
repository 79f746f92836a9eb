import type { ServerResponse } from 'node:http';
import { posix } from 'node:path';
import { z } from 'zod';
import { JOB_STATUSES, type JobView } from '../../../core/index.js';
import { configurationSchema } from '../../../descriptors/index.js';
import { requestSchema, type Account } from '../../catalogue/index.js';
import { attachment, count, flag, route, streamed, type Route } from '../route.js';
import * as schemas from '../schemas.js';
import { detailOf, summaryOf } from '../views.js';

/** `closing` ends the waits. */
export const jobRoutes = (closing: AbortSignal): Route[] => [
  route({
    id: 'submit',
    method: 'post',
    path: '/v1/jobs',
    summary: 'Submit a job. It is stored durably before the answer',
    headers: { 'Idempotency-Key': 'Sending the same request with the same key again gives the same job.' },
    body: requestSchema.extend({
      configuration: configurationSchema.optional().describe("A candidate's, to make its quote binding."),
      after: z.array(z.string()).max(1000).optional().describe('The ids of jobs that must succeed first.'),
    }),
    status: 201,
    answer: schemas.job,
    async handle({ account, incoming, outgoing, body: { configuration, after, ...request } }) {
      const key = incoming.headers['idempotency-key'] as string | undefined;
      const job = await account.submit(request, { key, configuration, after });
      outgoing.setHeader('location', `jobs/${job.id}`);
      return detailOf(job);
    },
  }),
  route({
    id: 'listJobs',
    method: 'get',
    path: '/v1/jobs',
    summary: 'A page of jobs, the newest first',
    query: z.strictObject({
      status: z.enum(JOB_STATUSES).optional(),
      live: flag.optional().describe('With `true`, only those that have not ended.'),
      key: z.string().optional(),
      limit: count(1, 1000).default(100),
      after: z.string().optional(),
    }),
    answer: z.object({ jobs: z.array(schemas.jobSummary), next: schemas.next }),
    async handle({ account, query: { limit, ...wanted } }) {
      const jobs = await account.jobs({ ...wanted, limit: limit + 1 });
      return { jobs: jobs.slice(0, limit).map(summaryOf), next: jobs[limit] && jobs[limit - 1]!.id };
    },
  }),
  route({
    id: 'getJob',
    method: 'get',
    path: '/v1/jobs/{id}',
    summary: 'A job, with its attempts and outputs',
    query: z.strictObject({ waitS: count(0, 300).optional().describe('Wait up to this long for the job to end.') }),
    answer: schemas.job,
    handle: async ({ account, params, query: { waitS }, outgoing }) =>
      detailOf(await (waitS ? endOf(account, params.id!, { waitS, outgoing, closing }) : account.job(params.id!))),
  }),
  route({
    id: 'cancel',
    method: 'post',
    path: '/v1/jobs/{id}/cancel',
    summary: 'Ask a job to stop. One that has ended is left as it is',
    status: 202,
    answer: schemas.job,
    handle: async ({ account, params }) => detailOf(await account.cancel(params.id!)),
  }),
  route({
    id: 'getLogs',
    method: 'get',
    path: '/v1/jobs/{id}/logs',
    summary: "The end of a job's standard output or error",
    query: z.strictObject({
      stream: z.enum(['stdout', 'stderr']).optional(),
      part: count(0, 1e6).optional(),
      attempt: count(1, 1e6).optional(),
      mostBytes: count(1, 2 ** 24)
        .optional()
        .describe('Default 1 MiB.'),
    }),
    answer: ['text/plain'],
    handle: async ({ account, params, query }) => new Response(await account.logs(params.id!, query)),
  }),
  route({
    id: 'getOutput',
    method: 'get',
    path: '/v1/jobs/{id}/outputs/{name}',
    summary: 'One of the files that a job made',
    answer: ['application/octet-stream'],
    async handle({ account, params, outgoing }) {
      const { stream, bytes } = await account.output(params.id!, params.name!);
      const headers = { 'content-type': 'application/octet-stream', 'content-length': `${bytes}` };
      return streamed(stream, outgoing, { ...headers, ...attachment(posix.basename(params.name!)) });
    },
  }),
];

/** The job when it has ended, the time is up, the caller has left or the API closes. */
async function endOf(
  account: Account,
  id: string,
  { waitS, outgoing, closing }: { waitS: number; outgoing: ServerResponse; closing: AbortSignal },
): Promise<JobView> {
  const patience = new AbortController();
  const giveUp = (): void => patience.abort();
  const timer = setTimeout(giveUp, closing.aborted ? 0 : waitS * 1000);
  outgoing.once('close', giveUp);
  closing.addEventListener('abort', giveUp);
  try {
    return await account.wait(id, { signal: patience.signal });
  } catch (error) {
    if (patience.signal.aborted) return await account.job(id);
    throw error;
  } finally {
    clearTimeout(timer);
    closing.removeEventListener('abort', giveUp);
  }
}
