import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { S3 } from '@aws-sdk/client-s3';
import { local, openCatalogue } from 'mapek';
import { s3 } from 'mapek/s3';
import { slurm } from 'mapek/slurm';
import { expect, test } from 'vitest';
import { controllerIn } from '../../support/cluster-cycle.js';
import { scratch } from '../../support/scratch.js';
import { ssh } from '../../support/ssh.js';

const endpoint = process.env.AWS_ENDPOINT_URL;
if (!endpoint?.startsWith('http://127.0.0.1:') || process.env.AWS_EC2_METADATA_DISABLED !== 'true') {
  throw new Error('Run these with `npm run test:backends -- s3`.');
}
const aws = new S3({ forcePathStyle: true, requestChecksumCalculation: 'WHEN_REQUIRED' });
const Bucket = 'lab';
await aws.createBucket({ Bucket });
const put = (objects) =>
  Promise.all(Object.entries(objects).map(([Key, Body]) => aws.putObject({ Bucket, Key, Body })));
const get = async (Key) => Buffer.from(await (await aws.getObject({ Bucket, Key })).Body.transformToByteArray());
const keysUnder = async (Prefix) =>
  ((await aws.listObjectsV2({ Bucket, Prefix })).Contents ?? []).map(({ Key }) => Key).sort();
const as = (accessKeyId, secretAccessKey = process.env.AWS_SECRET_ACCESS_KEY) =>
  s3({ client: { credentials: { accessKeyId, secretAccessKey } } });

const HERE = [{ name: 'here', backend: 'local' }];
const jobOf = (application, resources = HERE) => ({
  application: { name: 'a', command: ['true'], ...application },
  resources,
});
const run = async (controller, job) => controller.wait((await controller.submit(job)).id);
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile())
    .map((file) => join(file.parentPath, file.name));

test.each([
  ['shares our files', {}],
  ['is reached over SSH', { ssh }],
])('a containerised job on a Slurm that %s takes its input from S3 and puts its output there', async (how, options) => {
  const [folder, bytes] = [scratch(), randomBytes(12 * 2 ** 20)];
  await put({ 'in/a b+é%20.bin': bytes });
  const controller = await controllerIn(folder, [s3(), slurm({ pollS: 0.5, ...options })]);
  const application = {
    container: process.env.MAPEK_TEST_IMAGE_FILE,
    command: ['sh', '-c', 'cat /etc/image "$1" >copy', 'sh', '${data}'],
    inputs: { data: 's3://lab/in/a b+é%20.bin' },
    outputs: [`s3://lab/${how}/copy`],
  };
  const ended = await run(controller, jobOf(application, [{ name: 'cluster', backend: 'slurm' }]));
  expect(ended.status, ended.reason + (await controller.logs(ended.id, { stream: 'stderr' }))).toBe('succeeded');
  expect(ended.outputs).toMatchObject([{ name: 'copy', url: `s3://lab/${how}/copy` }]);
  expect((await get(`${how}/copy`)).equals(Buffer.concat([Buffer.from('tiny\n'), bytes]))).toBe(true);

  const files = filesIn(folder);
  expect(files.filter((file) => file.endsWith('.bin'))).toEqual([]);
  expect(files.filter((file) => readFileSync(file, 'latin1').includes('throw-away'))).toEqual([]);
});

test('a plan knows the count and size of the objects, and downloads none', async () => {
  await put({ 'sized/1.txt': 'a', 'sized/deep/2.txt': 'bb', 'sized/3.csv': 'cccc', 'sized-not/4.txt': 'dddddddd' });
  const folder = scratch();
  const controller = await controllerIn(folder, [s3()]);
  const sizeOf = async (data) => {
    const { inputFiles, inputBytes } = (await controller.plan(jobOf({ inputs: { data } }))).best.configuration
      .parameters;
    return [inputFiles, inputBytes];
  };
  expect(await sizeOf('s3://lab/sized/')).toEqual([3, 7]);
  expect(await sizeOf('s3://lab/sized/*.txt')).toEqual([1, 1]);
  expect(await sizeOf(['s3://lab/sized/**/*.txt', 's3://lab/sized/1.txt'])).toEqual([2, 3]);
  expect(filesIn(folder).filter((file) => !file.includes('knowledge.db'))).toEqual([]);
});

test("a study's parts do not overwrite each other's objects, and a marked URL keeps its path", async () => {
  await put({ 'study/in/2': 'two\n', 'study/in/10': 'ten\n', 'study/ref/x': 'ref\n' });
  const application = {
    command: ['sh', '-c', 'mkdir out; cat ref/x "$@" >out/sum', 'sh', '${texts}'],
    inputs: { texts: 's3://lab/study/in/', reference: 's3://lab/study/./ref/x' },
    outputs: ['s3://lab/parts/./out/*'],
    split: {
      over: 'texts',
      parts: 2,
      merge: { command: ['sh', '-c', 'cat "$@" >all', 'sh', '${outputs}'], outputs: ['all', 's3://lab/merged/'] },
    },
  };
  const ended = await run(await controllerIn(scratch(), [s3()]), jobOf(application));
  expect(ended.status, ended.reason).toBe('succeeded');
  expect(await keysUnder('parts/')).toEqual(['parts/part-0/out/sum', 'parts/part-1/out/sum']);
  expect(String(await get('merged/all'))).toBe('ref\ntwo\nref\nten\n');
});

test.each([
  [{ inputs: { data: 's3://lab/no/such key' } }, 's3://lab/no/such key does not exist'],
  [{ inputs: { data: 's3://lab/nothing/*' } }, 'no object matches s3://lab/nothing/*'],
  [{ inputs: { data: 's3://nosuch/key' } }, 'no bucket "nosuch"'],
  [{ inputs: { data: 's3://nosuch/folder/' } }, 'no bucket "nosuch"'],
  [{ outputs: ['s3://nosuch/result'] }, 'no bucket "nosuch"'],
])('%j is refused at submission, by name', async (application, message) => {
  const controller = await controllerIn(scratch(), [s3()]);
  await expect(controller.submit(jobOf(application))).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringContaining(message),
  });
});

test.each([
  ['changed', (Key) => put({ [Key]: 'new' })],
  ['deleted', (Key) => aws.deleteObject({ Bucket, Key })],
])('an object that is %s after the submission fails the job by name', async (Key, change) => {
  await put({ [Key]: 'old' });
  const controller = await controllerIn(scratch(), [s3(), local({ vcpus: 1 })]);
  const first = await controller.submit(jobOf({ command: ['sleep', '600'] }));
  const { id } = await controller.submit(jobOf({ inputs: { data: `s3://lab/${Key}` } }));
  await change(Key);
  await controller.cancel(first.id);
  expect(await controller.wait(id)).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining(`s3://lab/${Key} has changed or been deleted`),
  });
});

test('a wrong secret, and an account that may not write, are named with the URL and with no credential', async () => {
  await put({ guarded: 'x' });
  const denied = await controllerIn(scratch(), [as('throw-away-id', 'throw-away-wrong')]);
  for (const data of ['s3://lab/guarded', 's3://lab/guard*']) {
    const shown = inspect(await denied.submit(jobOf({ inputs: { data } })).catch((error) => error), { depth: 20 });
    expect(shown).toMatch(/s3:\/\/lab\/guard.*(denied|403)/);
    expect(shown).not.toContain('throw-away');
  }
  const reader = await controllerIn(scratch(), [as('throw-away-reader')]);
  const ended = await run(reader, jobOf({ command: ['touch', 'out'], outputs: ['s3://lab/denied/out'] }));
  expect(ended).toMatchObject({
    status: 'failed',
    reason: expect.stringMatching(/s3:\/\/lab\/denied\/out.*AccessDenied/),
  });
});

test("a caller of the catalogue reads and writes under the operator's prefixes", async () => {
  await put({ 'users/ada/in.txt': 'mine' });
  const folder = scratch();
  const controller = await controllerIn(folder, [s3()]);
  const prefixes = ['s3://lab/users/${owner}/'];
  const job = jobOf({ command: ['cp', '${text}', 'out'], outputs: ['out'] });
  const applications = [{ job, files: { text: { prefixes } }, destinations: prefixes }];
  const ada = (await openCatalogue(controller, { applications, uploads: { folder } })).as('ada');
  const { id } = await ada.submit({
    application: 'a',
    files: { text: 's3://lab/users/ada/in.txt' },
    destination: 's3://lab/users/ada/results/',
  });
  expect(await ada.wait(id)).toMatchObject({ status: 'succeeded' });
  expect(String(await get('users/ada/results/out'))).toBe('mine');
});
