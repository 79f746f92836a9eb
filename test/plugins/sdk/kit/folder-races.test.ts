// Starts, releases and kills that overlap. A stand-in for `mv` or `rm` acts as the other party at the chosen moment.
import { chmodSync, mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RefusedError } from 'mapek';
import { AttemptFolders, localHost, reportOfSpawned } from 'mapek/kit';
import { describe, expect, test } from 'vitest';
import { orderOf } from '../../../support/order.js';
import { scratch } from '../../../support/scratch.js';

const order = orderOf({ token: 't', resource: {} });

/** Attempt folders on a host where each of `programs` is a script, which can call the real programs. */
function foldersWith(programs = {}) {
  const [root, bin] = [scratch(), scratch()];
  for (const [name, script] of Object.entries(programs)) {
    writeFileSync(join(bin, name), `#!/bin/sh\nPATH=\${PATH#*:}\n${script}\n`);
    chmodSync(join(bin, name), 0o755);
  }
  const folders = new AttemptFolders(localHost({ PATH: `${bin}:${process.env.PATH}` }), root);
  return { folders, root, list: (name = '') => readdirSync(join(root, name)).sort() };
}

describe('staging', () => {
  test.each([
    ['before mv looks for the folder', 'mv'],
    ['between the look and the rename', 'mv -T'],
  ])('succeeds and leaves one copy when a second start places the folder %s', async (_, move) => {
    const { folders, root, list } = foldersWith({ mv: `cp -R "$1" "$2" && ${move} "$1" "$2"` });
    expect(await folders.stage(order)).toBe(join(root, 't'));
    expect(list()).toEqual(['.released', 't']);
    expect(list('t')).toEqual(['part-0', 'run.sh']);
  });

  test('fails with the cause and leaves no copy when the folder cannot be placed', async () => {
    const { folders, list } = foldersWith({ mv: 'echo "Read-only file system" >&2; exit 1' });
    await expect(folders.stage(order)).rejects.toThrow('Read-only file system');
    expect(list()).toEqual(['.released']);
  });

  test.each([
    ['removes the draft', ': >.released/t; rm -r "$1"; mv "$@"'],
    ['misses the folder', ': >.released/t; mv "$@"'],
    ['removes the folder', 'mv "$@"; : >.released/t; rm -r t'],
  ])('is refused and leaves no copy when a release %s', async (_, mv) => {
    const { folders, list } = foldersWith({ mv });
    await expect(folders.stage(order)).rejects.toThrow(RefusedError);
    expect(list()).toEqual(['.released']);
  });

  test('is refused, and removes nothing, when a second start has run and its files were kept', async () => {
    const { folders, list } = foldersWith({ mv: 'mkdir t; touch t/result t/cancelled .released/t; mv "$@"' });
    await expect(folders.stage(order)).rejects.toThrow(RefusedError);
    expect(list('t')).toEqual(['cancelled', 'result']);
  });
});

describe('a release', () => {
  test('that keeps the files leaves the copy on the host', async () => {
    const { folders, list } = foldersWith();
    await folders.stage(order);
    await folders.release(order, { keepFiles: true });
    expect(list('t')).toEqual(['cancelled', 'part-0', 'run.sh']);
  });

  test.each([true, false])('with keepFiles %s keeps the attempt from being staged later', async (keepFiles) => {
    const { folders } = foldersWith();
    await folders.release(order, { keepFiles });
    await expect(folders.stage(order)).rejects.toThrow(RefusedError);
  });

  test('succeeds when another one removes the files first', async () => {
    const { folders, list } = foldersWith({ rm: 'rm "$@"; exit 1' });
    await folders.stage(order);
    await folders.release(order);
    expect(list()).toEqual(['.released']);
  });

  test('fails with the cause when the files stay', async () => {
    const { folders, root } = foldersWith({ rm: 'echo "Device or resource busy" >&2; exit 1' });
    mkdirSync(join(root, 't'));
    await expect(folders.release(order)).rejects.toThrow('Device or resource busy');
  });
});

test.each([
  ['running', 'at first', () => {}],
  ['lost', 'after some minutes', (claim) => utimesSync(claim, 0, Date.now() / 1000 - 600)],
  ['cancelled', 'after a cancel', (_, folders) => folders.cancel(order)],
  ['succeeded', 'by its outcome', (claim) => writeFileSync(join(claim, 'outcome'), '0 exit 1 2 0m0s 0m0s 0\n')],
])('a part whose wrapper never wrote its process id is %s %s', async (status, _, change) => {
  const { folders } = foldersWith();
  const claim = join(await folders.stage(order), 'part-0/claim');
  mkdirSync(claim);
  await change(claim, folders);
  const [state] = await folders.states([order]);
  expect(reportOfSpawned(order, 0, state).status).toBe(status);
});
