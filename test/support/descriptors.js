import { join } from 'node:path';
import { createController, InputError, readJob } from 'mapek';
import { expect } from 'vitest';
import { scratch } from './scratch.js';

/** Reads the job in the first of `files`. Its folder, which differs each time, is left out. */
export async function jobIn(files) {
  const job = await readJob(join(scratch(files), Object.keys(files)[0]));
  delete job.directory;
  return job;
}

/** Why the job in the first of `files` cannot be read or planned, as `mapek validate` would say in their folder. */
export async function refusalOf(files) {
  const folder = scratch(files);
  const controller = await createController({ knowledge: ':memory:' });
  const error = await readJob(join(folder, Object.keys(files)[0]))
    .then((job) => controller.plan(job))
    .catch((error) => error)
    .finally(() => controller.close());
  expect(error).toBeInstanceOf(InputError);
  return error.message.replaceAll(`${folder}/`, '');
}
