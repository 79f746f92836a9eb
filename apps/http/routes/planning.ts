import { z } from 'zod';
import { requestSchema, type Catalogue } from '../../catalogue/index.js';
import { rawBody } from '../body.js';
import { operation, type ApiOperation } from '../operation.js';
import { toPlanView } from '../views.js';

export const planningRoutes = ({ offers }: Catalogue): ApiOperation[] => [
  operation({
    id: 'listApplications',
    method: 'get',
    path: '/v1/applications',
    summary: 'The catalogue: each application, with the values and files that it takes',
    response: 'Applications',
    handle: async () => ({ applications: offers }),
  }),
  operation({
    id: 'upload',
    method: 'post',
    path: '/v1/uploads',
    summary: 'Store a file for requests to name',
    requestBody: { required: true, content: { 'application/octet-stream': {} } },
    status: 201,
    response: 'Upload',
    handle: ({ account, incoming }) => account.upload(rawBody(incoming)),
  }),
  operation({
    id: 'plan',
    method: 'post',
    path: '/v1/plans',
    summary: 'Rank the ways to run a job, and run nothing',
    body: requestSchema.extend({ top: z.int().min(1).max(500).default(10).describe('How many candidates to rank.') }),
    response: 'PlanResult',
    handle: async ({ account, signal, body: { top, ...request } }) =>
      toPlanView(await account.plan(request, { top, signal })),
  }),
  operation({
    id: 'dryRun',
    method: 'post',
    path: '/v1/dry-runs',
    summary: 'Simulate the leading candidates, retries included',
    weight: 100,
    body: requestSchema.extend({
      top: z.int().min(1).max(20).default(5).describe('How many candidates to try.'),
      draws: z.int().min(1).max(5000).default(500).describe('How many times to run each.'),
    }),
    response: 'DryRunResult',
    handle: async ({ account, signal, body: { top, draws, ...request } }) =>
      toPlanView(await account.dryRun(request, { top, draws, signal })),
  }),
];
