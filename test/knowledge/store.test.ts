import { join } from 'node:path';
import { openKnowledge } from 'mapek';
import { storeSuite } from 'mapek/testing';
import { describe, expect, test } from 'vitest';
import { scratch } from '../support/scratch.js';

const location = () => join(scratch(), 'knowledge.db');

describe('SQLite', () => {
  for (const { name, run } of storeSuite({ location, open: openKnowledge })) test(name, run);
});

test('the suite catches a store that lets a lost lease write', async () => {
  const open = async (place) => {
    const knowledge = await openKnowledge(place);
    const commit = async (_, ...rest) => knowledge.jobs.commit(await knowledge.jobs.acquireLease(600), ...rest);
    return { ...knowledge, jobs: { ...knowledge.jobs, commit } };
  };
  const { run } = storeSuite({ location, open }).find(({ name }) => name.includes('ran out'));
  await expect(run()).rejects.toThrow();
});
