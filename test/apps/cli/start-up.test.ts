import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, mapek } from '../../support/cli.js';

const read = (chunk) => readFileSync(join(dirname(CLI), chunk), 'utf8');

/** The libraries in a chunk of the bundle, and in all the chunks that it imports statically. */
function librariesOf(entry) {
  const chunks = new Set([entry]);
  for (const chunk of chunks) {
    for (const [, imported] of read(chunk).matchAll(/^import .*"\.\/(.*)";$/gm)) chunks.add(imported);
  }
  const regions = [...chunks].flatMap((chunk) => [...read(chunk).matchAll(/^\/\/.*node_modules\/([^/]+)/gm)]);
  return [...new Set(regions.map(([, library]) => library))];
}

test('the list of commands needs no library but the parser of arguments', async () => {
  expect(librariesOf('cli.js')).toEqual(['commander']);
  expect((await mapek(['--help'])).stdout).toMatch(/^ {2}replay +run a trace/m);
});

test('a command has its name, description and options in its own help', async () => {
  const { stdout } = await mapek(['replay', '--help']);
  expect(stdout).toMatch(/^Usage: mapek replay \[options\] <trace>\n\nrun a trace.*--hosts/s);
});

test('a misspelt command is answered with the nearest', async () => {
  expect(await mapek(['repaly'])).toMatchObject({ code: 1, stderr: expect.stringContaining('Did you mean replay?') });
});

test("a replay loads none of the controllers' libraries", () => {
  const [, chunk] = /import\("\.\/(replay-.*?)"\)/.exec(read('cli.js'));
  const libraries = librariesOf(chunk);
  expect(libraries).toContain('zod');
  expect(libraries.filter((name) => /mathjs|inversify|rxjs|drizzle/.test(name))).toEqual([]);
});
