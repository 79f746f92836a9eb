// Every `js` block of the manual runs as a program, and every link leads somewhere. A `js fragment` must only parse.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { globSync } from 'tinyglobby';
import typescript from 'typescript';
import { describe, expect, test } from 'vitest';
import { scratch } from './support/scratch.js';

const headingsOf = (file) =>
  [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

describe.each(globSync(['*.md', 'docs/**/*.md', 'examples/*/*.md']))('%s', (page) => {
  const text = readFileSync(page, 'utf8');
  const blocks = [...text.matchAll(/^```js( fragment)?\n([^]*?)^```$/gm)].map(({ 1: fragment, 2: code, index }) => ({
    fragment,
    code,
    line: text.slice(0, index).split('\n').length,
  }));

  test.each(blocks.filter(({ fragment }) => !fragment))('the sample on line $line runs', async ({ code }) => {
    const cwd = scratch({ 'sample.mjs': code });
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(resolve('.'), join(cwd, 'node_modules/mapek'));
    for (const host of ['express', 'fastify'])
      symlinkSync(resolve('node_modules', host), join(cwd, 'node_modules', host));
    await expect(
      promisify(execFile)(process.execPath, ['sample.mjs'], { cwd, timeout: 50_000 }),
    ).resolves.toMatchObject({ stderr: '' });
  });

  test.each(blocks.filter(({ fragment }) => fragment))('the fragment on line $line parses', ({ code }) => {
    const { diagnostics } = typescript.transpileModule(code, { fileName: 'fragment.mjs', reportDiagnostics: true });
    expect(diagnostics.map(({ messageText }) => messageText)).toEqual([]);
  });

  test('its links lead somewhere', () => {
    const links = [...text.replace(/^```[^]*?^```/gm, '').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];
    const broken = links.filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(target) || (anchor && !headingsOf(target).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });
});

test("the manual lists exactly the root's exports", () => {
  const source = typescript.createSourceFile(
    'index.ts',
    readFileSync('index.ts', 'utf8'),
    typescript.ScriptTarget.Latest,
  );
  const exported = source.statements.flatMap(({ exportClause }) => exportClause.elements.map(({ name }) => name.text));
  expect(
    [
      ...readFileSync('docs/library.md', 'utf8')
        .split('| For | Values | Types |')[1]
        .matchAll(/`(\w+)`/g),
    ]
      .map(([, name]) => name)
      .sort(),
  ).toEqual(exported.sort());
});
