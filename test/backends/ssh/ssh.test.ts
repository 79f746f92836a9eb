import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf, sshHost } from 'mapek/kit';
import { backendSuite } from 'mapek/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { checkCycle, controllerIn, STUDY_FILES } from '../../support/cluster-cycle.js';
import { scratch } from '../../support/scratch.js';
import { spawningBackend } from '../../support/spawning-backend.js';
import { hostKeyFile, ssh } from '../../support/ssh.js';

function connect(changes = {}) {
  const host = sshHost({ ...ssh, ...changes });
  onTestFinished(() => host.close());
  return host;
}

function newKey() {
  const file = join(scratch(), 'key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', file]);
  return { file, secret: readFileSync(file, 'utf8'), open: readFileSync(`${file}.pub`, 'utf8') };
}

test("arguments arrive byte for byte, and the site's banner is not part of the output", async () => {
  const args = ["it's", 'a b', '$HOME', 'c(4,2*7)', '', 'two\nlines\n', '\\', '!x'];
  expect(await outputOf(connect(), ['printf', '<%s>', ...args])).toBe(`<${args.join('><')}>`);
});

test('an exit status, both streams and the input travel', async () => {
  const result = await connect().run(['sh', '-c', 'cat; echo bad >&2; exit 3'], { input: 'a\nb' });
  expect(result).toEqual({ code: 3, stdout: 'a\nb', stderr: 'bad\n' });
  expect((await connect().run(['no-such-program'])).code).toBe(127);
});

test('a program may end without reading a long input', async () => {
  async function* endless() {
    for (;;) yield new Uint8Array(2 ** 16);
  }
  expect(await outputOf(connect(), ['echo', 'enough'], { input: endless() })).toBe('enough\n');
});

test('fifty calls at once share a connection', async () => {
  const host = connect();
  const numbers = Array.from({ length: 50 }, (_, i) => String(i));
  expect(await Promise.all(numbers.map((number) => outputOf(host, ['printf', number])))).toEqual(numbers);
});

test('a call that hangs ends at its time limit, and its arguments stay out of the error', async () => {
  const error = await connect()
    .run(['sh', '-c', 'sleep 20 # hunter2'], { timeoutS: 1 })
    .catch((error) => error);
  expect(error.message).toBe('sh on 127.0.0.1 gave no answer within 1 s');
});

test('a host whose key is unknown or has changed is refused', async () => {
  const { open } = newKey();
  const folder = scratch({ empty: '', changed: `* ${open}` });
  for (const changes of [
    { knownHostsFile: join(folder, 'empty') },
    { knownHostsFile: join(folder, 'changed') },
    { hostKey: open },
  ]) {
    await expect(connect(changes).run(['true'])).rejects.toThrow(/Host key verification failed/);
  }
});

test('a host is accepted by its key alone', async () => {
  const host = connect({ knownHostsFile: undefined, hostKey: readFileSync(hostKeyFile, 'utf8') });
  expect(await outputOf(host, ['echo', 'in'])).toBe('in\n');
});

test('a key that is turned down is not shown', async () => {
  const { file, secret } = newKey();
  const error = await connect({ identityFile: file })
    .run(['true'])
    .catch((error) => error);
  expect(error.message).toMatch(/Permission denied/);
  expect(error.message).not.toContain(secret.split('\n')[1]);
});

describe.concurrent('attempt folders over SSH', () => {
  for (const { name, run } of backendSuite({ create: () => spawningBackend(sshHost(ssh), 'my attempts') }))
    test(name, run);
});

test('a study is planned, run and learnt', async () => {
  const folder = scratch(STUDY_FILES);
  const backend = { ...spawningBackend(sshHost(ssh), 'attempts'), pollS: 0.3, capacity: async () => ({ vcpus: 8 }) };
  const controller = await controllerIn(folder, [{ name: 'host', backends: [backend] }]);
  await checkCycle(controller, folder, { name: 'host', backend: backend.name }, []);
});
