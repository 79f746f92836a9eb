import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { openStackClient } from '../../../../plugins/sdk/openstack/client.js';
import { PASSWORD, standIn } from './stand-in.js';

const echo = ({ method, region, path, query, body, headers }) => {
  return { method, region, path, query, body, version: headers['openstack-api-version'] };
};
const clientOf = (cloud, more = {}) => openStackClient({ ...cloud.options, ...more }, {});

test('concurrent calls share one login, and one more when the token is revoked', async () => {
  const cloud = await standIn(echo);
  const client = clientOf(cloud);
  const call = { body: { a: 1 }, query: { name: 'a&b', no: undefined }, version: '2.53' };
  const many = () => Promise.all([1, 2, 3].map(() => client.request('compute', '/servers', call)));
  const [first] = await many();
  expect(first).toMatchObject({ method: 'POST', body: { a: 1 }, version: 'compute 2.53' });
  expect(first.query).toEqual({ name: 'a&b' });
  expect(cloud.logins).toHaveLength(1);
  cloud.valid.clear();
  await many();
  expect(cloud.logins).toHaveLength(2);
});

test('a token is renewed before it expires', async () => {
  const cloud = await standIn(echo, { lifeS: 30 });
  const client = clientOf(cloud);
  await client.request('compute', '/a');
  await client.request('compute', '/a');
  expect(cloud.logins).toHaveLength(2);
});

test("an openrc file's variables log in, as a user or as an application", async () => {
  const cloud = await standIn(echo, { regions: ['east', 'west'] });
  const common = { OS_AUTH_URL: `${cloud.options.authUrl}/v3/`, OS_REGION_NAME: 'west', OS_INTERFACE: 'publicURL' };
  const user = { OS_USERNAME: 'ada', OS_PASSWORD: PASSWORD, OS_PROJECT_ID: '7', OS_USER_DOMAIN_NAME: 'lab' };
  const application = { OS_APPLICATION_CREDENTIAL_ID: 'a', OS_APPLICATION_CREDENTIAL_SECRET: PASSWORD };
  for (const env of [user, application]) {
    expect(await openStackClient({}, { ...common, ...env }).request('compute', '/a')).toMatchObject({ region: 'west' });
  }
  expect(cloud.logins).toMatchObject([
    { identity: { password: { user: { domain: { name: 'lab' } } } }, scope: { project: { id: '7' } } },
    { identity: { methods: ['application_credential'] } },
  ]);
});

test.each([
  [{ password: undefined }, 'needs the option password or the variable OS_PASSWORD'],
  [{ authUrl: 'keystone:5000' }, 'must be an http or https address'],
  [{}, 'OS_REGION_NAME; choose from east, west'],
  [{ region: 'West' }, 'did you mean "west"?'],
])('a faulty set-up %j is named', async (options, message) => {
  const cloud = await standIn(echo, { regions: ['east', 'west'] });
  await expect(clientOf(cloud, options).request('compute', '/a')).rejects.toThrow(message);
});

test('pages of 2, 0 and 3 give all 5, and a page that fails fails the list', async () => {
  const next = (marker) => [{ rel: 'next', href: `http://behind-a-proxy.invalid/servers?marker=${marker}` }];
  const pages = {
    undefined: { servers: [1, 2], servers_links: next('b') },
    b: { servers: [], servers_links: next('c') },
    c: { servers: [3, 4, 5] },
  };
  const client = clientOf(await standIn(({ query }) => pages[query.marker]));
  const list = () => client.list('compute', '/servers', 'servers');
  expect(await list()).toEqual([1, 2, 3, 4, 5]);
  pages.c.servers_links = next('b');
  await expect(list()).rejects.toThrow('repeats a page');
  pages.b = [500, { computeFault: { message: 'a cell is down' } }];
  await expect(list()).rejects.toMatchObject({ status: 500, message: expect.stringContaining('a cell is down') });
});

test('no error holds the password or the token, and a redirect is not followed', async () => {
  const cloud = await standIn(({ path, headers }) =>
    path === '/moved'
      ? [302, {}, { location: '/here/a' }]
      : [400, { errors: [{ detail: `${headers['x-auth-token']} may not` }] }],
  );
  const failure = (client, path) => client.request('compute', path).catch(inspect);
  expect(await failure(clientOf(cloud, { password: 'hunter2' }), '/a')).toContain('401 "***" is wrong');
  expect(await failure(clientOf(cloud), '/a')).toContain('400 *** may not');
  expect(await failure(clientOf(cloud), '/moved')).toContain('302');
});

test('a service that never answers ends in an error', async () => {
  const client = clientOf(await standIn(() => new Promise(() => {})), { timeoutS: 0.3 });
  await expect(client.request('compute', '/a')).rejects.toThrow('timeout');
});
