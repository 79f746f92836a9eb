import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { clientOf, startServer } from '../../support/http.js';
import { scratch } from '../../support/scratch.js';

const example = (file) => fileURLToPath(new URL(`../../../examples/portal/${file}`, import.meta.url));

test('the portal example runs on Slurm by its config alone', async () => {
  const options = { cwd: scratch(), env: { ...process.env, PORT: '0' } };
  const portal = await startServer([example('main.js'), example('slurm.config.js')], options);
  onTestFinished(() => portal.stop());
  const cookie = (await fetch(portal.url)).headers.get('set-cookie').split(';')[0];
  const visitor = clientOf(`${portal.url}/mapek`, { cookie });

  const texts = [await visitor.file('a.txt', 'One more time.'), await visitor.file('b.txt', 'One more.')];
  const configuration = { resource: 'cluster', parameters: { splits: 2 } };
  const job = await visitor.run({ application: 'phrases', files: { texts }, configuration });
  expect(job).toMatchObject({ status: 'succeeded', attempts: [{ backend: 'slurm' }, { kind: 'merge' }] });
  expect((await visitor.get(`/v1/jobs/${job.id}/outputs/phrases.csv`)).body).toBe(
    'phrase,count\none more,2\nmore time,1\n',
  );
});
