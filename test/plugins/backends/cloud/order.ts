import { scratch } from '../../../support/scratch.js';

/** An order with the token `t`, in a folder that lasts until the test ends. */
export const orderIn = (changes = {}) => ({
  token: 't',
  name: 'test',
  folder: scratch(),
  resource: { name: 'r' },
  parameters: {},
  nodes: 1,
  launch: 'single',
  env: {},
  parts: [{ index: 0, command: ['true'], inputs: [] }],
  outputs: [],
  ...changes,
});
