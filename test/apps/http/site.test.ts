import { expect, test, vi } from 'vitest';
import { served, watchedHall } from '../../support/served.js';

test('a recommendation is stored and announced, and changes nothing on the site', async () => {
  const { operator } = await served({ api: { site: (await watchedHall()).site } });
  const { events } = await operator.watch('/v1/site/events');
  const { body: plan } = await operator.post('/v1/site/plans');
  expect(plan.expected.hostsInUse).toBeLessThan(5);
  expect((await operator.get(`/v1/site/plans/${plan.id}`)).body).toEqual(plan);
  expect((await operator.get('/v1/site/plans/none')).status).toBe(404);
  await expect.poll(() => events.at(-1)).toMatchObject({ type: 'planned', plan });

  expect((await operator.get('/v1/site')).body).toMatchObject({ hostsInUse: 5, vmCount: 12 });
  expect((await operator.get('/metrics')).body).toContain('mapek_site_hosts_in_use 5\n');
});

test('a site that cannot be read says why, and takes no other metric with it', async () => {
  const { site, driver } = await watchedHall();
  vi.spyOn(driver, 'read').mockRejectedValue(new Error('the password has expired'));
  const { operator } = await served({ api: { site } });
  const error = expect.stringContaining('the password has expired');
  expect(await operator.get('/v1/site')).toMatchObject({ status: 503, body: { error } });
  expect((await operator.get('/metrics')).body).toContain('mapek_jobs_submitted_total 0\n');
});
