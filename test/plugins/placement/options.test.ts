import { simulate } from 'mapek/simulator';
import { expect, test } from 'vitest';
import { hall, openSite } from '../../support/site.js';

const run = (policy, plugins) =>
  simulate({ infrastructure: hall([1], [1]), durationS: 600, policies: [policy] }, { plugins });

test.each([
  [{ placement: 'utility', options: { headrom: 1 } }, 'no option "headrom" for utility; did you mean "headroom"?'],
  [
    { migration: 'consolidation', options: { mostmoves: 1 } },
    'for best-fit + consolidation; did you mean "mostMoves"?',
  ],
  [{ control: 'autoscale', options: { maxReplica: 1 } }, 'for best-fit + autoscale; did you mean "maxReplicas"?'],
  [{ migration: 'drain', options: { threshold: 0.5 } }, '"threshold" for best-fit + drain; choose from drainBelow'],
  [{ migration: 'none', options: { drainBelow: 0.5 } }, '"drainBelow" for best-fit, which takes none'],
])('an option that no policy reads is refused: %j', async (policy, message) => {
  const choice = { placement: 'best-fit', ...policy };
  await expect(run(choice)).rejects.toMatchObject({ name: 'InputError', message: expect.stringContaining(message) });
});

test("a plugin's options are those that its factory reads", async () => {
  const skipping = ({ options: { skipHosts = 0 } }) => ({ place: (vm, site) => site.firstFitting(vm, skipHosts) });
  const plugins = [{ name: 'test', placements: { skipping } }];
  const { outcomes } = await run({ placement: 'skipping', options: { skipHosts: 1 } }, plugins);
  expect(outcomes[0].policy).toBe('skipping');
  await expect(run({ placement: 'skipping', options: { skipHost: 1 } }, plugins)).rejects.toThrow('"skipHosts"?');
});

test('the loop refuses a misspelt option when it opens, and in a single recommendation', async () => {
  const options = { movePrice: 1 };
  await expect(openSite(hall([1]), { policy: { options } })).rejects.toThrow('did you mean "movePriceS"?');
  const { site } = await openSite(hall([1]));
  await expect(site.recommend({ options })).rejects.toThrow('did you mean "movePriceS"?');
});

test('other policies inherit only those of the configured options that they read', async () => {
  const policy = { placement: 'best-fit', migration: 'threshold', options: { threshold: 0.7, mostMoves: 1 } };
  const { site } = await openSite(hall([1], [1], [1]), { policy });
  expect((await site.recommend({ migration: 'consolidation' })).steps).toHaveLength(1);
  const scenario = await site.scenario({ policies: [{ migration: 'none' }, { migration: 'consolidation' }, {}] });
  expect(scenario.policies.map(({ options }) => options)).toEqual([{}, { mostMoves: 1 }, policy.options]);
  expect((await simulate({ ...scenario, durationS: 600 })).outcomes).toHaveLength(3);
});
