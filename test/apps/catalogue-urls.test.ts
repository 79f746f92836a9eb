import { createController, InputError, openCatalogue } from 'mapek';
import { expect, onTestFinished, test } from 'vitest';
import { scratch } from '../support/scratch.js';

const job = {
  application: { name: 'a', command: ['true'], outputs: ['out'] },
  resources: [{ name: 'here', backend: 'local' }],
};
const prefixes = ['s3://lab/shared/', 's3://lab/users/${owner}/'];

/** A catalogue whose store has every key, and notes which were asked for. */
async function catalogueWith(entry) {
  const asked = [];
  const stat = async (url) => (asked.push(url), { url, bytes: 5, etag: '1' });
  const [checkBucket, download, upload] = Array(3).fill(async () => {});
  const list = async function* (prefix) {
    yield stat(`${prefix}x`);
  };
  const plugins = [{ name: 's3', objectStores: [{ name: 's3', stat, list, checkBucket, download, upload }] }];
  const controller = await createController({ knowledge: ':memory:', plugins });
  onTestFinished(() => controller.close());
  return {
    asked,
    catalogue: await openCatalogue(controller, { applications: [{ job, ...entry }], uploads: { folder: scratch() } }),
  };
}

test("a caller's URLs and uploads make one input", async () => {
  const ada = (await catalogueWith({ files: { data: { many: true, prefixes } } })).catalogue.as('ada');
  const upload = { name: 'u', upload: (await ada.upload('abc')).id };
  const { best } = await ada.plan({
    application: 'a',
    files: { data: ['s3://lab/shared/a b', upload, 's3://lab/users/ada/'] },
  });
  expect(best.configuration.parameters).toMatchObject({ inputFiles: 3, inputBytes: 13 });
});

test('nothing outside the prefixes is looked up or written', async () => {
  const files = {
    data: { optional: true, prefixes },
    table: { optional: true, prefixes, extensions: ['.csv'] },
    plain: { optional: true },
  };
  const { catalogue, asked } = await catalogueWith({ files, destinations: [prefixes[1]] });
  const data = (url) => ({ files: { data: url } });
  for (const [owner, request, cause] of [
    ['ada', data('s3://lab/users/bob/x'), 'must start with s3://lab/shared/ or s3://lab/users/ada/'],
    ['ada', data('s3://lab/shared-not/x'), 'must start with'],
    ['ada', data('/etc/hostname'), 'must start with'],
    ['ada', data('s3://lab/shared/../users/bob/x'), 'cannot hold'],
    ['ada', data('s3://lab/shared/./run.sh'), 'cannot hold'],
    ['ada', data('s3://lab/shared/*'), 'cannot hold a wildcard'],
    ['ada', data('s3://lab/shared/'), 'not a folder'],
    ['ada/x', data('s3://lab/users/ada/x/y'), 's3://lab/users/ada%2Fx/'],
    ['..', data('s3://lab/users/../x'), 'cannot hold'],
    ['ada', { files: { table: 's3://lab/shared/x.exe' } }, 'must end in .csv'],
    ['ada', { files: { plain: 's3://lab/shared/x' } }, 'files.plain'],
    ['ada', { destination: 's3://lab/shared/' }, 'must start with s3://lab/users/ada/'],
    ['ada', { destination: 's3://lab/users/ada/x' }, 'must be a folder'],
    ['ada', { destination: 's3://lab/users/ada/${nodes}/' }, 'cannot hold'],
  ]) {
    const error = await catalogue
      .as(owner)
      .submit({ application: 'a', ...request })
      .catch((thrown) => thrown);
    expect([error instanceof InputError, error.message]).toEqual([true, expect.stringContaining(cause)]);
  }
  expect(asked).toEqual([]);
});

test('a destination needs destinations, and a prefix must be a folder', async () => {
  const request = { application: 'a', destination: 's3://lab/shared/' };
  await expect((await catalogueWith({})).catalogue.as('ada').submit(request)).rejects.toThrow('cannot be a URL');
  await expect(catalogueWith({ destinations: ['s3://lab/shared'] })).rejects.toThrow('must be a folder');
});
