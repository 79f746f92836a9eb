import { z } from 'zod';
import { requestSchema, type Catalogue } from '../../catalogue/index.js';
import { contentOf } from '../body.js';
import { route, type Route } from '../route.js';
import * as schemas from '../schemas.js';
import { planViewOf } from '../views.js';

/** What comes before a submission. */
export const planningRoutes = ({ offers }: Catalogue): Route[] => [
  route({
    id: 'listApplications',
    method: 'get',
    path: '/v1/applications',
    summary: 'The catalogue: each application, with the values and files that it takes',
    answer: z.object({ applications: z.array(schemas.offer) }),
    handle: () => ({ applications: offers }),
  }),
  route({
    id: 'upload',
    method: 'post',
    path: '/v1/uploads',
    summary: 'Store a file for requests to name',
    takesFile: true,
    status: 201,
    answer: schemas.upload,
    handle: ({ account, incoming }) => account.upload(contentOf(incoming)),
  }),
  route({
    id: 'plan',
    method: 'post',
    path: '/v1/plans',
    summary: 'Rank the ways to run a job, and run nothing',
    body: requestSchema.extend({ top: z.int().min(1).max(500).default(10).describe('How many candidates to rank.') }),
    answer: schemas.plan,
    handle: async ({ account, body: { top, ...request } }) => planViewOf(await account.plan(request, { top })),
  }),
  route({
    id: 'dryRun',
    method: 'post',
    path: '/v1/dry-runs',
    summary: 'Simulate the leading candidates, retries included',
    weight: 100,
    body: requestSchema.extend({
      top: z.int().min(1).max(20).default(5).describe('How many candidates to try.'),
      draws: z.int().min(1).max(5000).default(500).describe('How many times to run each.'),
    }),
    answer: schemas.dryRun,
    handle: async ({ account, body: { top, draws, ...request } }) =>
      planViewOf(await account.dryRun(request, { top, draws })),
  }),
];
