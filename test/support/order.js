/** The plainest order, but for `changes`, which bring its token and folder. */
export const orderOf = (changes) => ({
  parameters: {},
  nodes: 1,
  launch: 'single',
  env: {},
  parts: [{ index: 0, command: ['true'], inputs: [] }],
  outputs: [],
  ...changes,
});
