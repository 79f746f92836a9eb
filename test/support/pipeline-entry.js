const step = (name, script, args, inputs, output) => ({
  name,
  command: ['sh', '-c', script, 'sh', ...args],
  inputs,
  outputs: [output],
});

/** Shouts each of its texts in a job of its own, and joins the results under a title. */
export const chorus = {
  job: {
    name: 'chorus',
    resources: [{ name: 'here', backend: 'local' }],
    steps: {
      shout: {
        application: step(
          'shout-one',
          'tr a-z A-Z <"$1" >"$2"',
          ['${texts}', '${sample}.loud'],
          { texts: [] },
          '*.loud',
        ),
        each: 'texts',
      },
      join: {
        application: step(
          'join',
          '(echo "$1"; shift; cat "$@") >all.txt',
          ['${title}', '${texts}'],
          { texts: { from: 'shout' } },
          'all.txt',
        ),
      },
    },
  },
  values: { title: { type: 'text', default: 'Untitled' } },
  files: { texts: { many: true } },
};
