import Papa from 'papaparse';
import { expect, test } from 'vitest';
import { nap, served, solver } from '../../support/served.js';

test('a job goes from upload to download, and no answer names a path on the server', async () => {
  const { ada, folder } = await served();
  const { events } = await ada.watch();
  const request = { application: 'shout', files: { texts: await ada.file('a.txt', 'hello') } };
  const plan = await ada.post('/v1/plans', request);
  const job = await ada.run({ ...request, configuration: plan.body.best.configuration });
  expect(job).toMatchObject({ status: 'succeeded', owner: 'ada', outputs: [{ name: 'loud.txt', bytes: 5 }] });
  expect((await ada.get(`/v1/jobs/${job.id}/logs`)).body).toBe('none uploads/texts/a.txt\n');

  const output = await ada.get(`/v1/jobs/${job.id}/outputs/loud.txt`);
  expect(output.body).toBe('HELLO');
  expect(Object.fromEntries(output.headers)).toMatchObject({
    'content-type': 'application/octet-stream',
    'content-disposition': expect.stringMatching(/^attachment; filename="loud.txt"/),
    'x-content-type-options': 'nosniff',
  });
  await expect.poll(() => events.map(({ type }) => type)).toContain('ended');
  expect(JSON.stringify([plan.body, job, events, (await ada.get('/v1/history')).body])).not.toContain(folder);
});

test('one key gives one job, for each owner, and is refused for a different job', async () => {
  const { ada, bob } = await served();
  const submit = (client, seconds = 0) =>
    client.post('/v1/jobs', { application: 'nap', values: { seconds } }, { 'idempotency-key': 'order-1' });
  const answers = await Promise.all([submit(ada), submit(ada), submit(ada)]);
  expect(new Set(answers.map(({ status, body }) => `${status} ${body.id}`)).size).toBe(1);
  expect(answers[0].headers.get('location')).toBe(`jobs/${answers[0].body.id}`);
  expect((await submit(bob)).body.id).not.toBe(answers[0].body.id);
  expect((await submit(ada, 1)).status).toBe(409);
  expect((await ada.get('/v1/jobs')).body.jobs).toHaveLength(1);
});

test('jobs that are asked for at once each get their own answer', async () => {
  const ada = (await served()).catalogue.as('ada');
  const [a, b] = await Promise.all(['a', 'b'].map((name) => ada.submit({ application: 'nap', name })));
  const names = [a.id, b.id, 'none', a.id].map((id) => ada.job(id).then(({ name }) => name, String));
  expect(await Promise.all(names)).toEqual(['a', 'b', expect.stringContaining('there is no job'), 'a']);
});

test('a wait gives up in time, and a job can be cancelled', async () => {
  const { ada } = await served();
  const { id } = (await ada.post('/v1/jobs', { application: 'nap', values: { seconds: 60 } })).body;
  expect((await ada.get(`/v1/jobs/${id}?waitS=1`)).body.status).toMatch(/queued|running/);
  expect((await ada.post(`/v1/jobs/${id}/cancel`)).status).toBe(202);
  expect((await ada.get(`/v1/jobs/${id}?waitS=50`)).body.status).toBe('cancelled');
});

test('a plan that nothing satisfies says what was rejected', async () => {
  const job = { ...solver.job, constraints: ['nodes > cells'] };
  const { ada } = await served({ applications: [{ ...solver, job }] });
  const { status, body } = await ada.post('/v1/plans', { application: 'solver' });
  expect(status).toBe(422);
  expect(body.rejected).toMatchObject([{ reason: expect.stringContaining('nodes > cells'), count: 28 }]);
});

async function allPages(client, path, list) {
  const items = [];
  for (let after = ''; after !== undefined;) {
    const { body } = await client.get(path + (after && `&after=${after}`));
    items.push(...body[list]);
    after = body.next;
  }
  return items;
}

test('pages hold each job and each run once, even where runs ended together', async () => {
  const { ada, controller } = await served();
  const run = (runtimeS) => ({
    job: nap.job,
    configuration: { resource: 'here' },
    runtimeS,
    owner: 'ada',
    endedAtS: 1e9 + 0.5,
  });
  const job = { ...nap.job, application: { name: 'old' } };
  await controller.record([1, 2, 3, 4, 5, 6].map((runtimeS) => ({ ...run(runtimeS), job })));
  const runs = await allPages(ada, '/v1/history?limit=2', 'runs');
  expect(runs.map(({ runtimeS }) => runtimeS)).toEqual([6, 5, 4, 3, 2, 1]);

  const ids = [];
  while (ids.length < 3) ids.unshift((await ada.post('/v1/jobs', { application: 'nap' })).body.id);
  expect((await allPages(ada, '/v1/jobs?limit=2', 'jobs')).map(({ id }) => id)).toEqual(ids);
});

test("a formula in a caller's text stays text in the CSV export", async () => {
  const formula = '=HYPERLINK("x","y")';
  const job = { ...nap.job, application: { name: 'note', command: ['true', '${note}'] } };
  const { operator } = await served({ applications: [{ job, values: { note: { type: 'text', pattern: '.*' } } }] });
  const request = { application: 'note', name: formula, values: { note: formula } };
  const { id } = (await operator.post('/v1/jobs', request, { 'mapek-owner': '@SUM(A1)' })).body;
  await operator.get(`/v1/jobs/${id}?waitS=50`);
  const { body, headers } = await operator.get('/v1/history/export');
  const cells = Papa.parse(body).data.flat();
  expect(headers.get('content-type')).toBe('text/csv; charset=utf-8');
  expect(cells).toEqual(expect.arrayContaining([`'${formula}`, "'@SUM(A1)"]));
  expect(cells.filter((cell) => /^[=@+]/.test(cell))).toEqual([]);
});

test('the metrics count jobs and requests, and hold no text of a caller', async () => {
  const { ada, operator } = await served();
  const { id } = await ada.run({ application: 'nap', name: 'private' });
  const { body } = await operator.get('/metrics');
  expect(body).toContain('mapek_jobs_ended_total{status="succeeded"} 1\n');
  expect(body).toContain('mapek_http_request_seconds_count{route="submit",status="201"} 1\n');
  expect(body).not.toMatch(new RegExp(`private|"ada"|${id}`));
});

test("a job's request can be sent again by its owner, and names no upload to anyone else", async () => {
  const { ada, operator } = await served();
  const texts = [await ada.file('a.txt', 'again')];
  const request = {
    application: 'shout',
    name: 'first',
    values: { label: 'x' },
    files: { texts },
    utility: 'cost',
    deadline: 900,
  };
  const { id } = await ada.run(request);
  expect((await ada.get(`/v1/jobs/${id}/request`)).body).toEqual(request);
  expect((await operator.get(`/v1/jobs/${id}/request`)).body.files).toEqual({ texts: [{ name: 'a.txt' }] });
});

test("a backtest scores all owners' runs, and lists only the caller's own", async () => {
  const { ada, operator, controller } = await served();
  const run = { job: nap.job, configuration: { resource: 'here' } };
  const job = { ...nap.job, application: { name: 'old' } };
  await controller.record(
    ['bob', 'bob', 'ada', 'bob'].map((owner, i) => ({ ...run, job, owner, runtimeS: 10 + i, endedAtS: 1e9 + i })),
  );
  const path = '/v1/history/accuracy?application=old';
  expect((await operator.get(path)).body.predictions).toHaveLength(3);
  expect((await ada.get(path)).body).toMatchObject({ predicted: 3, predictions: [{ runtimeS: 12 }] });
});

test("a request's soft targets choose the configuration, beside the operator's for the other figure", async () => {
  const cost = { content: 1000, worthless: 2000 };
  const { ada, controller } = await served({
    applications: [{ ...solver, job: { ...solver.job, targets: { cost } } }],
  });
  const job = { ...solver.job, application: { name: 'solver', parameters: { cells: 40 } } };
  const runs = Array.from({ length: 36 }, (_, i) => ({ nodes: 1 + (i % 12), resource: i < 24 ? 'cluster' : 'cloud' }));
  await controller.record(
    runs.map(({ resource, nodes }) => ({
      job,
      configuration: { resource, parameters: { nodes } },
      runtimeS: 600 + 7200 / nodes,
    })),
  );
  const plan = async (content, worthless = 2 * content) =>
    (
      await ada.post('/v1/plans', {
        application: 'solver',
        utility: 'cost',
        targets: { timeS: { content, worthless } },
      })
    ).body;

  const [hurried, relaxed] = [await plan(2000), await plan(20_000)];
  expect(hurried.goal).toMatch(/^content at 33.3 min.*a cost of 1,000/);
  expect(hurried.best.timeS.p50).toBeLessThan(2500);
  expect(relaxed.best.timeS.p50).toBeGreaterThan(2500);
  expect((await plan(60, 30)).problems).toMatchObject([{ path: ['targets', 'timeS'] }]);
});
