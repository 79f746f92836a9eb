import { once } from 'node:events';
import { get } from 'node:http';
import { setImmediate as turn } from 'node:timers/promises';
import { Subject } from 'rxjs';
import { expect, test } from 'vitest';
import { served } from '../../support/served.js';

const patiently = { timeout: 20_000 };

test("a stream tells a job's life in order, and can be narrowed to a phase", async () => {
  const { ada } = await served();
  const [all, plans] = [await ada.watch(), await ada.watch('/v1/events?phase=plan')];
  const { id } = await ada.run({ application: 'nap' });
  const life = () => all.events.filter(({ job }) => job?.id === id);
  await expect.poll(() => life().at(-1), patiently).toMatchObject({ type: 'ended', job: { status: 'succeeded' } });
  expect(life()[0].type).toBe('submitted');
  expect(plans.events.map(({ type }) => type)).toEqual(['planned']);
});

test('a reader that reads nothing is cut off, and the others miss nothing', async () => {
  const { url, operator, controller } = await served();
  const events$ = (controller.events$ = new Subject());
  const [stalled] = await once(
    get(`${url}/v1/events`, { headers: { authorization: 'Bearer operator-token' } }),
    'response',
  );
  stalled.on('error', () => {});
  const { events } = await operator.watch();

  const count = 300;
  for (let i = 0; i < count; i++) {
    events$.next({ phase: 'execute', type: 'trouble', message: 'x'.repeat(100_000), atS: i });
    while (events.length < i - 10) await turn();
  }
  await expect.poll(() => events.map(({ atS }) => atS), patiently).toEqual([...Array(count).keys()]);
  const { body } = await operator.get('/metrics');
  expect(body).toContain('mapek_event_streams_dropped_total 1\n');
  expect(body).toContain('mapek_event_streams 1\n');
});

test("an owner's streams are limited, and one that is left frees its place", async () => {
  const { url, ada, bob } = await served({ api: { mostStreams: 1 } });
  const [first] = await once(get(`${url}/v1/events`, { headers: { authorization: 'Bearer ada-token' } }), 'response');
  expect((await ada.watch()).status).toBe(429);
  expect((await bob.watch()).status).toBe(200);
  first.destroy();
  await expect.poll(async () => (await ada.watch()).status, patiently).toBe(200);
});

test('a HEAD request holds no stream open', async () => {
  const { ada } = await served({ api: { mostStreams: 1 } });
  expect((await ada.send('/v1/events', { method: 'HEAD' })).status).toBe(200);
  await expect.poll(async () => (await ada.watch()).status, patiently).toBe(200);
});
