const SAMPLES = [
  { lines: 500, splits: 1 },
  { lines: 5000, splits: 1 },
  { lines: 5000, splits: 2 },
];

/** Runs a few sample jobs on a resource with no history, so that the first visitor gets estimates and not guesses. */
export async function calibrate(catalogue, resource) {
  if ((await catalogue.controller.history.list({ application: 'phrases', resource, limit: 1 })).length) return;
  const account = catalogue.as('calibration');
  for (const { lines, splits } of SAMPLES) {
    const { id: upload } = await account.upload('It was the best of times, it was the worst of times.\n'.repeat(lines));
    const request = { application: 'phrases', files: { texts: ['a.txt', 'b.txt'].map((name) => ({ name, upload })) } };
    const { id } = await account.submit(request, { configuration: { resource, parameters: { splits } } });
    const { status, reason } = await account.wait(id);
    if (status !== 'succeeded') throw new Error(reason);
  }
}
