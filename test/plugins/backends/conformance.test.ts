import { local } from 'mapek';
import { localHost } from 'mapek/kit';
import { backendSuite } from 'mapek/testing';
import { describe, expect, test } from 'vitest';
import { spawningBackend } from '../../support/spawning-backend.js';

describe.concurrent.each([
  ['local', () => local().backends[0]],
  ["the kit's wrapper on a shared file system", () => spawningBackend(localHost())],
])('%s', (_, create) => {
  for (const { name, run } of backendSuite({ create })) test(name, run);
});

test('the suite catches a backend that joins arguments into one line', async () => {
  const create = () => {
    const backend = spawningBackend(localHost());
    const joined = (part) => ({ ...part, command: [...part.command.slice(0, 4), part.command.slice(4).join(' ')] });
    return { ...backend, start: (order) => backend.start({ ...order, parts: order.parts.map(joined) }) };
  };
  const { run } = backendSuite({ create }).find(({ name }) => name.includes('byte for byte'));
  await expect(run()).rejects.toThrow(/strictly equal/);
});
