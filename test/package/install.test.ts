// The package as users get it, outside the checkout: packed, and from a git URL.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';

const folder = mkdtempSync(join(tmpdir(), 'mapek-package-'));
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const run = (cwd, [file, ...args], env = {}) =>
  execFileSync(file, args, { cwd, encoding: 'utf8', stdio: 'pipe', env: { ...process.env, ...env } });

const PROGRAM = `(async () => {
  const job = await mapek.readJob('job.xml');
  const controller = await mapek.createController({ knowledge: ':memory:' });
  const { best } = await controller.plan(job);
  const { status } = await controller.wait((await controller.submit(job)).id);
  await controller.close();
  console.log(best.configuration.resource, status);
})();`;

// Compiling sqlite3 takes minutes, so its installer is offered the checkout's binary in place of a download.
beforeAll(() => {
  const { version } = JSON.parse(readFileSync('node_modules/sqlite3/package.json', 'utf8'));
  const archive = join(folder, `sqlite3-v${version}-napi-v6-${process.platform}-${process.arch}.tar.gz`);
  run('node_modules/sqlite3', ['tar', 'czf', archive, 'build/Release/node_sqlite3.node']);
});

function install(project, source) {
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  const env = { npm_config_sqlite3_local_prebuilds: folder };
  run(project, ['npm', 'install', '--no-audit', '--prefer-offline', source], env);
  writeFileSync(join(project, 'esm.mjs'), `import * as mapek from 'mapek';\n${PROGRAM}`);
  writeFileSync(join(project, 'cjs.cjs'), `const mapek = require('mapek');\n${PROGRAM}`);
  run(project, ['node_modules/.bin/mapek', 'init', 'job.xml']);
}

function plansAndRuns(project, env) {
  const cli = (command) => JSON.parse(run(project, ['node_modules/.bin/mapek', command, 'job.xml', '--json'], env));
  expect([cli('plan').best.configuration.resource, cli('run').status]).toEqual(['here', 'succeeded']);
  for (const file of ['esm.mjs', 'cjs.cjs']) expect(run(project, ['node', file], env)).toBe('here succeeded\n');
}

describe('packed', () => {
  const project = join(folder, 'packed');
  beforeAll(() => {
    run('.', ['npm', 'pack', '--pack-destination', folder]);
    install(
      project,
      join(
        folder,
        readdirSync(folder).find((name) => name.endsWith('.tgz')),
      ),
    );
  });

  test('the command and the library plan and run a job', () => plansAndRuns(project));

  // MAPEK_TEST_NODES lists folders that hold other versions of Node.
  test.each(process.env.MAPEK_TEST_NODES?.split(delimiter) ?? [])('also on the Node in %s', (bin) => {
    plansAndRuns(project, { PATH: `${bin}${delimiter}${process.env.PATH}` });
  });

  test('every entry that needs no optional peer loads through require', () => {
    const entries = Object.keys(manifest.exports).filter((entry) => !/\*|kubernetes|ec2|s3/.test(entry));
    const script = `for (const entry of ${JSON.stringify(entries)}) console.log(Object.keys(require('mapek' + entry.slice(1))).length > 0)`;
    expect(run(project, ['node', '-e', script])).toBe('true\n'.repeat(entries.length));
  });

  test('its schemas resolve', () => {
    expect(run(project, ['node', '-p', "require('mapek/schemas/job.schema.json').title"])).toBe('mapek job\n');
  });

  test('its types, and the built-in resource analyzer, check in a strict project without skipLibCheck', () => {
    copyFileSync('test/package/types.mts', join(project, 'types.mts'));
    copyFileSync('plugins/analyzers/resource.ts', join(project, 'resource.mts'));
    const options = ['--strict', '--noEmit', '--module', 'nodenext'];
    expect(run(project, [resolve('node_modules/.bin/tsc'), ...options, 'types.mts', 'resource.mts'])).toBe('');
  });
});

test('from a git URL, the command and the library plan and run a job', () => {
  const project = join(folder, 'git');
  install(project, `git+file://${resolve('.')}#${run('.', ['git', 'rev-parse', 'HEAD']).trim()}`);
  plansAndRuns(project);
});
