import { expect, test } from 'vitest';
import { scratchController } from '../support/controller.js';
import { scratch } from '../support/scratch.js';

test.each([
  [12, [1, 2, 3, 4, 6, 12]],
  [13, [1, 2, 4, 8, 13]],
  [1, [1]],
])('a study of %i files that gives no parts may be split into %j', async (count, expected) => {
  const directory = scratch(Object.fromEntries(Array.from({ length: count }, (_, i) => [`in/${i}`, 'x'])));
  const application = { name: 'a', inputs: { files: 'in/*' }, split: { over: 'files' } };
  const { ranked } = await (await scratchController()).plan({ directory, application, resources: [{ name: 'r' }] });
  expect(ranked.map(({ configuration }) => configuration.parameters.splits).sort((a, b) => a - b)).toEqual(expected);
});
