import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { seededRandom } from 'mapek/plugin';
import { Portal } from '../../support/portal.js';

const KILLS = Number(process.env.MAPEK_TEST_KILLS ?? 200);

test(
  `${KILLS} kills at random moments lose no job, run none twice and leak no machine`,
  { timeout: 1_800_000 },
  async () => {
    const random = seededRandom(Number(process.env.MAPEK_TEST_SEED ?? 1), 'kills');
    const portal = new Portal();
    // Loading the package touches nothing, so the next processes do that meanwhile.
    const spares = [portal.fork(), portal.fork()];
    let killsAmidWork = 0;
    for (let kill = 0; kill < KILLS; kill++) {
      const replica = await spares.shift();
      if (kill + spares.length + 1 < KILLS) spares.push(portal.fork());
      // Counting messages spreads the kills over a controller's work, however slow the machine is.
      let messages = random() < 0.15 ? 0 : Math.ceil(40 * random());
      const due = new Promise((resolve) =>
        messages ? replica.child.on('message', () => --messages || resolve()) : resolve(),
      );
      const keepAsking = async () => {
        while (await portal.ask(replica));
      };
      const served = replica.open().then(
        () => Promise.all([keepAsking(), keepAsking()]),
        ({ message }) => (portal.log += `${message}\n`),
      );
      await Promise.race([due, served]);
      await sleep(20 * random());
      await Promise.all([replica.kill(), served]);
      if (portal.backend.held.size) killsAmidWork++;
    }
    await portal.settle();

    expect(new Set([...portal.backend.attempts.values()].map(({ starts }) => starts))).toEqual(new Set([1]));
    expect(portal.log.replaceAll('the process has gone\n', '')).toBe('');
    expect(killsAmidWork).toBeGreaterThan(KILLS / 2);
    console.log(`${portal.requests.length} jobs; ${killsAmidWork} of ${KILLS} kills came while machines were held`);
  },
);
