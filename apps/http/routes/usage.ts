import { z } from 'zod';
import { USAGE_GROUPS } from '../../../core/index.js';
import type { Catalogue } from '../../catalogue/index.js';
import { usageCsv } from '../../report/usage-csv.js';
import { attachment } from '../download.js';
import { operation, ownerFilter, period, type ApiOperation } from '../operation.js';

const usageQuery = z.strictObject({
  owner: ownerFilter,
  application: z.string().optional(),
  resource: z.string().optional(),
  ...period('Attempts that closed'),
  by: z
    .string()
    .transform((text) => text.split(',').filter(Boolean))
    .pipe(z.array(z.enum(USAGE_GROUPS)))
    .optional()
    .describe(`The groups, separated by commas: ${USAGE_GROUPS.join(', ')}.`),
});

export const usageRoutes = (catalogue: Catalogue): ApiOperation[] => [
  operation({
    id: 'getUsage',
    method: 'get',
    path: '/v1/usage',
    summary: 'The resources that jobs have consumed, and the memory that sizing has saved',
    weight: 10,
    query: usageQuery,
    response: 'Usage',
    handle: ({ account, query }) => account.usage(query),
  }),
  operation({
    id: 'exportUsage',
    method: 'get',
    path: '/v1/usage/export',
    summary: 'The same usage as CSV',
    weight: 100,
    query: usageQuery,
    response: ['text/csv'],
    handle: async ({ account, query }) =>
      new Response(usageCsv(await account.usage(query), query.by ?? []), {
        headers: attachment('usage.csv', 'text/csv; charset=utf-8'),
      }),
  }),
  operation({
    id: 'listQuotas',
    method: 'get',
    path: '/v1/quotas',
    summary: "An owner's quotas, and how much of each is taken",
    weight: 10,
    query: z.strictObject({ owner: ownerFilter }),
    response: 'Quotas',
    async handle({ account, query }) {
      const { owner } = account.restrict(query);
      return { quotas: await (owner ? catalogue.as(owner) : account).quotas() };
    },
  }),
  operation({
    id: 'erase',
    method: 'delete',
    path: '/v1/owners/{owner}',
    summary: "Delete all of an owner's jobs, files, uploads, runs and usage",
    access: 'operator',
    weight: 100,
    response: 'Removal',
    handle: ({ params }) => catalogue.erase(params.owner!),
  }),
];
