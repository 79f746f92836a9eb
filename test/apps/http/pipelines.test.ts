import { expect, test } from 'vitest';
import { chorus } from '../../support/pipeline-entry.js';
import { catalogueOf, served, shout } from '../../support/served.js';

test('a pipeline is planned, run, listed and downloaded as a job is, by its owner alone', async () => {
  const { ada, bob, folder } = await served({ applications: [chorus] });
  const texts = [await ada.file('a.txt', 'one\n'), await ada.file('b.txt', 'two\n')];
  const request = { application: 'chorus', values: { title: 'Song' }, files: { texts } };
  expect((await ada.post('/v1/plans', request)).body.steps).toMatchObject([
    { name: 'shout', jobs: 2 },
    { name: 'join', needs: ['shout'] },
  ]);

  const pipeline = await ada.run(request);
  expect(pipeline).toMatchObject({ status: 'succeeded', steps: [{ jobs: { length: 2 } }, { status: 'succeeded' }] });
  expect(JSON.stringify(pipeline)).not.toContain(folder);
  expect((await ada.get(`/v1/jobs/${pipeline.id}/outputs/all.txt`)).body).toBe('Song\nONE\nTWO\n');
  expect((await ada.get('/v1/pipelines')).body.pipelines).toMatchObject([{ id: pipeline.id }]);
  expect((await ada.get(`/v1/jobs/${pipeline.id}/request`)).body).toEqual({ ...request, name: 'chorus' });
  expect((await bob.get(`/v1/jobs/${pipeline.id}/request`)).status).toBe(404);
  expect((await bob.get('/v1/pipelines?owner=ada')).body.pipelines).toEqual([]);
  expect((await bob.get(`/v1/jobs/${pipeline.id}`)).status).toBe(404);
});

test("a file's name cannot become an option or part of a script", async () => {
  const { ada } = await served({ applications: [chorus] });
  const { id } = await ada.run({ application: 'chorus', files: { texts: await ada.file('-n $(id).txt', 'a') } });
  expect((await ada.get(`/v1/jobs/${id}/outputs/all.txt`)).body).toBe('Untitled\nA');

  const unsafe = structuredClone(chorus);
  unsafe.job.steps.join.application.command = ['sh', '-c', 'cat ${texts} >all.txt'];
  await expect(catalogueOf({ applications: [unsafe] })).rejects.toThrow('a caller could send a command');
  await expect(catalogueOf({ applications: [{ ...chorus, files: { ...chorus.files, other: {} } }] })).rejects.toThrow(
    'no step uses "other"',
  );
});

test("an input may be the outputs of one of the caller's own jobs", async () => {
  const { ada, bob } = await served({ applications: [shout] });
  const first = await ada.run({ application: 'shout', files: { texts: await ada.file('a.txt', 'again') } });
  const request = { application: 'shout', files: { texts: { from: first.id, files: '*.txt' } } };
  const { id } = await ada.run(request);
  expect((await ada.get(`/v1/jobs/${id}/logs`)).body).toBe('none uploads/texts/loud.txt\n');
  expect((await bob.post('/v1/jobs', request)).body.error).toContain(`there is no job "${first.id}"`);
});
