// With smaller samples, the time for Node to start would hide how the runtime grows with the input.
const SAMPLES = [
  { words: 60_000, splits: 1 },
  { words: 240_000, splits: 1 },
  { words: 240_000, splits: 2 },
];

/** Made-up words that follow Zipf's law, as real ones do. A repeated sentence would be counted far faster. */
const sampleText = (words) => Array.from({ length: words }, () => `w${Math.floor(30_000 ** Math.random())}`).join(' ');

/** Runs a few sample jobs on a resource with no history, so that the first visitor gets estimates and not guesses. */
export async function calibrate(catalogue, resource) {
  if ((await catalogue.controller.history.list({ application: 'phrases', resource, limit: 1 })).length) return;
  const account = catalogue.as('calibration');
  for (const { words, splits } of SAMPLES) {
    const { id: upload } = await account.upload(sampleText(words));
    const request = { application: 'phrases', files: { texts: ['a.txt', 'b.txt'].map((name) => ({ name, upload })) } };
    const { id } = await account.submit(request, { configuration: { resource, parameters: { splits } } });
    const { status, reason } = await account.wait(id);
    if (status !== 'succeeded') throw new Error(reason);
  }
}
