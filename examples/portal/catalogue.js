const application = {
  name: 'phrases',
  command: ['node', '${program}', 'count', '${words}', 'counts-${part}.json', '${texts}'],
  inputs: { program: 'phrases.mjs' },
  outputs: ['counts-*.json'],
  split: {
    over: 'texts',
    parts: { values: [1, 2, 4, 8] },
    merge: { command: ['node', '${program}', 'merge', 'phrases.csv', '${outputs}'], outputs: ['phrases.csv'] },
  },
};

/** The portal's catalogue, on the resources that a config names. */
export const catalogueOn = (...resources) => ({
  applications: [
    {
      job: { directory: import.meta.dirname, application, resources },
      title: 'Frequent phrases',
      files: { texts: { title: 'Texts', many: true, extensions: ['.txt', '.md'] } },
      values: { words: { title: 'Words in a phrase', type: 'integer', min: 1, max: 6, default: 2 } },
    },
  ],
  uploads: { mostFileBytes: 50 * 2 ** 20, mostOwnerBytes: 500 * 2 ** 20 },
});
