import { z } from 'zod';
import type { SiteController } from '../../../core/index.js';
import { errorMessage } from '../../../descriptors/index.js';
import { Refusal } from '../errors.js';
import type { EventStreams } from '../event-streams.js';
import { count, flag, route, type Route } from '../route.js';
import * as schemas from '../schemas.js';

/** The caller is an operator, who may know why. */
function unread(error: unknown): never {
  throw new Refusal(503, errorMessage(error));
}

/** None of these changes the site. */
export function siteRoutes(given: SiteController | undefined, streams: EventStreams): Route[] {
  const site = (): SiteController => {
    if (given) return given;
    throw new Refusal(404, 'this server watches no site');
  };
  const reading = { method: 'get', access: 'operator' } as const;
  return [
    route({
      ...reading,
      id: 'getSite',
      path: '/v1/site',
      summary: "The site's hosts, load and alarms",
      query: z.strictObject({ vms: flag.optional().describe('With `true`, its VMs too.') }),
      answer: schemas.site,
      handle: ({ query }) => site().show(query).catch(unread),
    }),
    route({
      ...reading,
      id: 'listSitePlans',
      path: '/v1/site/plans',
      summary: "The site's plans, the newest first",
      query: z.strictObject({ limit: count(1, 1000).default(20) }),
      answer: z.object({ plans: z.array(schemas.sitePlan) }),
      handle: async ({ query }) => ({ plans: await site().plans(query) }),
    }),
    route({
      id: 'recommend',
      method: 'post',
      access: 'operator',
      path: '/v1/site/plans',
      summary: 'Plan for the site as it is, and change nothing on it',
      weight: 100,
      answer: schemas.sitePlan,
      handle: () => site().recommend().catch(unread),
    }),
    route({
      ...reading,
      id: 'getSitePlan',
      path: '/v1/site/plans/{id}',
      summary: 'One plan for the site',
      answer: schemas.sitePlan,
      async handle({ params }) {
        const plan = await site().plan(params.id!);
        if (plan) return plan;
        throw new Refusal(404, `there is no plan "${params.id}"`);
      },
    }),
    route({
      ...reading,
      id: 'watchSite',
      path: '/v1/site/events',
      summary: 'What the data-centre loop does, as server-sent events',
      answer: ['text/event-stream'],
      handle: ({ account, outgoing }) => streams.open(site().events$, account.owner, outgoing),
    }),
  ];
}
