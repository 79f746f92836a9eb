import { firstValueFrom, from, throwError, timeout } from 'rxjs';
import { z } from 'zod';
import type { SiteController } from '../../../core/index.js';
import { errorMessage, InputError } from '../../../descriptors/index.js';
import { HttpError } from '../errors.js';
import type { EventStreams } from '../event-streams.js';
import { flag, integer, operation, type ApiOperation } from '../operation.js';

const READ_TIMEOUT_S = 10;

/** Only operators reach these routes, so the cause may be shown. */
function unavailable(error: unknown): never {
  throw error instanceof InputError ? error : new HttpError(503, errorMessage(error));
}

/** A driver that hangs must not leave the caller without a response. The read continues, and serves the next request. */
function withinTimeout<T>(reading: Promise<T>): Promise<T> {
  const fail = (): Error => new Error(`the site's driver or a monitor has not answered within ${READ_TIMEOUT_S} s`);
  return firstValueFrom(from(reading).pipe(timeout({ first: READ_TIMEOUT_S * 1000, with: () => throwError(fail) })));
}

/** None of these operations changes the site. */
export function siteRoutes(given: SiteController | undefined, streams: EventStreams): ApiOperation[] {
  const site = (): SiteController => {
    if (given) return given;
    throw new HttpError(404, 'this server watches no site');
  };
  const read = { method: 'get', access: 'operator' } as const;
  return [
    operation({
      ...read,
      id: 'getSite',
      path: '/v1/site',
      summary: "The site's hosts, load and alarms",
      query: z.strictObject({ vms: flag.optional().describe('With `true`, its VMs too.') }),
      response: 'Site',
      handle: ({ query }) => withinTimeout(site().show(query)).catch(unavailable),
    }),
    operation({
      ...read,
      id: 'listSitePlans',
      path: '/v1/site/plans',
      summary: "The site's plans, the newest first",
      query: z.strictObject({ limit: integer(1, 1000).default(20) }),
      response: 'SitePlans',
      handle: async ({ query }) => ({ plans: await site().plans(query) }),
    }),
    operation({
      ...read,
      id: 'getLatestSitePlan',
      path: '/v1/site/latest-plan',
      summary: "The loop's newest plan for the whole site, even if it has no steps",
      response: 'LatestSitePlan',
      handle: async () => ({ plan: await site().latestPlan().catch(unavailable) }),
    }),
    operation({
      id: 'recommend',
      method: 'post',
      access: 'operator',
      path: '/v1/site/plans',
      summary: 'Plan for the site as it is, and change nothing on it',
      weight: 100,
      response: 'SitePlan',
      query: z.strictObject({ drain: z.string().optional().describe('Plan to empty this host.') }),
      handle: ({ query: { drain } }) =>
        (drain === undefined ? site().recommend() : site().drain(drain)).catch(unavailable),
    }),
    operation({
      ...read,
      id: 'getSitePlan',
      path: '/v1/site/plans/{id}',
      summary: 'One plan for the site',
      response: 'SitePlan',
      async handle({ params }) {
        const plan = await site().plan(params.id!);
        if (plan) return plan;
        throw new HttpError(404, `there is no plan "${params.id}"`);
      },
    }),
    operation({
      ...read,
      id: 'watchSite',
      path: '/v1/site/events',
      summary: 'Server-sent events of the data-centre loop',
      response: ['text/event-stream'],
      handle: async ({ account, outgoing }) => streams.open(site().events$, account.owner, outgoing),
    }),
  ];
}
