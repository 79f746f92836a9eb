import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CLI, mapek } from './cli.js';
import { scratch } from './scratch.js';

const BY_HAND = `awk -f kmers.awk genes.fasta | sort >index.txt
  for sample in liver lung skin; do sh count.sh kmers.awk index.txt reads/$sample.fasta $sample; done
  sort *.counts`;

export function copyOfExample() {
  const folder = scratch();
  cpSync('examples/pipeline', folder, { recursive: true });
  return folder;
}

/**
 * Runs examples/pipeline with `mapek run`, fails one sample's first attempt, kills the command during the second, and runs
 * it again. `config` is the text of a config module.
 */
export async function checkExamplePipeline({ resources, config = 'export default { leaseS: 2 };' } = {}) {
  const cwd = copyOfExample();
  const path = (name) => join(cwd, name);
  const pipeline = JSON.parse(readFileSync(path('pipeline.json'), 'utf8'));
  writeFileSync(
    path('pipeline.json'),
    JSON.stringify({ ...pipeline, resources: resources ?? pipeline.resources, retry: { onFailure: true } }),
  );
  writeFileSync(path('mapek.config.mjs'), config);
  const faults = `echo $4 >>"${path('starts')}"
    if [ $4 = lung ]; then
      if mkdir "${path('failed')}"; then echo wrong >lung.counts; exit 1; fi
      touch "${path('retried')}"
      until [ -e "${path('go')}" ] || [ ! -d "${cwd}" ]; do sleep 0.1; done
    fi\n`;
  writeFileSync(path('count.sh'), faults + readFileSync(path('count.sh'), 'utf8'));

  const first = spawn(process.execPath, [CLI, 'run', 'pipeline.json'], { cwd, stdio: 'ignore' });
  const exit = once(first, 'exit');
  try {
    await expect.poll(() => existsSync(path('retried')), { timeout: 100_000, interval: 100 }).toBe(true);
  } finally {
    first.kill('SIGKILL');
  }
  await exit;
  writeFileSync(path('go'), '');

  const { code, json } = await mapek(['run', 'pipeline.json', '--out', 'results', '--json'], { cwd });
  expect([code, json.status]).toEqual([0, 'succeeded']);
  expect(readFileSync(path('starts'), 'utf8').trim().split('\n').sort()).toEqual(['liver', 'lung', 'lung', 'skin']);
  const expected = execFileSync('sh', ['-c', BY_HAND], { cwd: copyOfExample(), encoding: 'utf8' });
  expect(expected).toMatch(/^alpha liver \d+$/m);
  expect(readFileSync(path('results/expression.txt'), 'utf8')).toBe(expected);
}
