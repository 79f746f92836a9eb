import { once } from 'node:events';
import express from 'express';
import Fastify from 'fastify';
import { createApi } from 'mapek/http';
import { expect, onTestFinished, test } from 'vitest';
import { clientOf } from '../../support/http.js';
import { catalogueOf } from '../../support/served.js';

async function inExpress(api, ...parsers) {
  const app = express();
  app.use(...parsers, (request, _response, next) => next(void (request.user = request.headers['x-user'])));
  app.use('/tools/mapek', api.handler);
  app.post('/own', express.json(), (request, response) => response.json(request.body));
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => (api.close(), server.close().closeAllConnections()));
  return `http://127.0.0.1:${server.address().port}`;
}

const HOSTS = {
  Express: inExpress,
  'Express, behind its body parsers': (api) => inExpress(api, express.json(), express.raw(), express.urlencoded()),
  Fastify(api) {
    const app = Fastify();
    app.addHook('onRequest', async (request) => void (request.user = request.headers['x-user']));
    app.register(api.fastify, { prefix: '/tools/mapek' });
    app.post('/own', async (request) => request.body);
    onTestFinished(() => app.close());
    return app.listen({ port: 0, host: '127.0.0.1' });
  },
};

test.each(Object.keys(HOSTS))("the API works in %s, with the host's own authentication", async (host) => {
  const globals = [Request, Response];
  const { catalogue } = await catalogueOf();
  const url = await HOSTS[host](createApi(catalogue, { authenticate: (request) => request.user }));
  const [ada, nobody] = [clientOf(`${url}/tools/mapek`, { 'x-user': 'ada' }), clientOf(url)];
  expect((await nobody.get('/tools/mapek/v1/jobs')).status).toBe(401);

  const { events } = await ada.watch();
  const job = await ada.run({ application: 'shout', files: { texts: await ada.file('a.txt', 'mounted') } });
  expect(job).toMatchObject({ owner: 'ada', status: 'succeeded' });
  expect((await ada.get(`/v1/jobs/${job.id}/outputs/loud.txt`)).body).toBe('MOUNTED');
  await expect.poll(() => events.map(({ type }) => type)).toContain('ended');

  const page = await fetch(`${url}/tools/mapek`);
  expect([page.url, page.status]).toEqual([`${url}/tools/mapek/`, 200]);
  expect((await ada.get('/assets/style.css')).status).toBe(200);
  expect((await nobody.post('/own', { kept: true })).body).toEqual({ kept: true });
  expect([Request, Response]).toEqual(globals);
});
