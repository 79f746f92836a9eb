import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { served, watchedHall } from '../../support/served.js';

test('the document is valid OpenAPI 3.1', async () => {
  const { body: document } = await (await served()).nobody.get('/openapi.json');
  const validator = new Validator();
  expect(await validator.validate(document)).toEqual({ valid: true });
  expect(validator.version).toBe('3.1');
  expect(() => validator.resolveRefs()).not.toThrow();
});

test('each operation takes and answers what the document says', async () => {
  const { operator } = await served({ api: { site: (await watchedHall()).site } });
  const { body: document } = await operator.get('/openapi.json');
  const ajv = new Ajv2020({ strict: false, allErrors: true });
  const check = (id, { schema }, value) => {
    const validate = ajv.compile({ ...schema, components: document.components });
    expect(validate(value) ? [] : validate.errors, id).toEqual([]);
  };
  const untried = new Map(
    Object.entries(document.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => [operation.operationId, { ...operation, path, method }]),
    ),
  );
  const operations = new Map(untried);

  async function call(id, { body, query = {}, isRefused, ...params } = {}) {
    const { path, method, parameters, requestBody, responses } = operations.get(id);
    untried.delete(id);
    const takes = requestBody?.content['application/json'];
    if (takes) check(id, takes, body);
    for (const [name, value] of Object.entries({ ...query, ...params })) {
      check(
        id,
        parameters.find((parameter) => parameter.name === name),
        value,
      );
    }
    const address = `${path.replace(/\{(\w+)\}/g, (_, name) => params[name])}?${new URLSearchParams(query)}`;
    const init = { method: id.startsWith('watch') ? 'HEAD' : method, body: takes ? JSON.stringify(body) : body };
    const answer = await operator.send(address, init);
    expect(Object.keys(responses).includes(`${answer.status}`), `${id}: ${answer.body.error}`).toBe(!isRefused);
    const type = answer.headers.get('content-type').split(';')[0];
    const { content } = responses[isRefused ? 'default' : answer.status];
    expect(Object.keys(content), id).toContain(type);
    if (content[type].schema) check(id, content[type], answer.body);
    return answer.body;
  }

  const upload = (await call('upload', { body: 'text' })).id;
  const { id } = await call('submit', {
    body: { application: 'shout', files: { texts: [{ name: 'a.txt', upload }] } },
  });
  await call('getJob', { id, query: { waitS: 50 } });
  await call('getOutput', { id, name: 'loud.txt' });
  await call('getLogs', { id, query: { stream: 'stderr', part: 0 } });
  await call('getRequest', { id });
  await call('getAccuracy', { query: { application: 'shout' } });
  await call('cancel', { id });
  await call('listJobs', { query: { live: false, limit: 5 } });
  await call('plan', { body: { application: 'solver', values: { cells: 3 } } });
  await call('plan', { body: { application: 'solver', values: { cells: 0 } }, isRefused: true });
  await call('dryRun', { body: { application: 'solver', draws: 10 } });
  for (const plain of [
    'listApplications',
    'getJobTotals',
    'getUsage',
    'exportUsage',
    'listQuotas',
    'listChanges',
    'listPipelines',
    'listRuns',
    'countRuns',
    'getAdvice',
    'exportRuns',
    'watchJobs',
    'getCaller',
    'getMetrics',
    'getHealth',
  ]) {
    await call(plain);
  }
  await call('getSite', { query: { vms: true } });
  await call('getSitePlan', { id: (await call('recommend')).id });
  await call('listSitePlans', { query: { limit: 1 } });
  await call('getLatestSitePlan');
  await call('recommend', { query: { drain: 'node-1' } });
  await call('watchSite');
  await call('remove', { id });
  await call('erase', { owner: 'ada' });
  expect([...untried.keys()]).toEqual([]);
});
