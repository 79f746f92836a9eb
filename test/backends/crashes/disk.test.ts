import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openKnowledge } from 'mapek';
import { expect, onTestFinished, test } from 'vitest';
import { World } from '../../support/loop.js';

test('a full disk is reported as that and acknowledges nothing, and all goes on once there is room', async () => {
  const disk = process.env.MAPEK_TEST_SMALL_DISK;
  const world = new World(await openKnowledge(join(disk, 'knowledge.db')));
  onTestFinished(() => world.close());
  await world.start();
  const ids = [await world.submit(), await world.submit()];
  await world.run(10);

  expect(() => writeFileSync(join(disk, 'ballast'), Buffer.alloc(2 ** 23))).toThrow('ENOSPC');
  await expect(world.submit()).rejects.toThrow(/knowledge\.db: the disk is full/);
  await expect(world.controller.cancel(ids[0])).rejects.toThrow('the disk is full');
  world.clock.jump(100);
  await world.controller.tick();
  expect(world.events.findLast(({ type }) => type === 'trouble').message).toContain('the disk is full');
  expect([await world.statuses(ids), world.backend.held.size]).toEqual([['running', 'running'], 2]);

  rmSync(join(disk, 'ballast'));
  await world.run();
  expect((await world.controller.jobs()).map(({ status }) => status)).toEqual(['succeeded', 'succeeded']);
  expect([world.starts, (await world.runs()).length]).toEqual([[1, 1], 2]);
});
