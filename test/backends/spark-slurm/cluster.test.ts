import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { slurm } from 'mapek/slurm';
import { spark } from 'mapek/spark';
import { expect, test } from 'vitest';
import { controllerIn } from '../../support/cluster-cycle.js';
import { scratch } from '../../support/scratch.js';

const PROGRAM = `import json, os, sys, time, pyspark

context = pyspark.SparkContext()
def visit(numbers):
    time.sleep(3)
    yield os.environ["SLURMD_NODENAME"], sum(numbers)
found = context.parallelize(range(1001)).mapPartitions(visit).collect()
print(json.dumps({"nodes": len(dict(found)), "tasks": len(found), "total": sum(n for _, n in found)}), flush=True)
time.sleep(int(sys.argv[1]))
`;
const { PYSPARK_PYTHON, SPARK_HOME, MAPEK_TEST_PLAIN_SLURM } = process.env;
const PATIENTLY = { timeout: 240_000, interval: 1000 };
const sparkProcesses = () =>
  spawnSync('pgrep', ['-af', 'org.apache.spark|pyspark|mapek-cluster'], { encoding: 'utf8' }).stdout;

async function submitted(lingerS) {
  const directory = scratch({ 'main.py': PROGRAM });
  const TMPDIR = scratch();
  const controller = await controllerIn(directory, [
    slurm({ prepare: [`export SLURM_CONF=${MAPEK_TEST_PLAIN_SLURM}`], pollS: 1 }),
    spark({ submit: join(SPARK_HOME, 'bin/spark-submit'), startCluster: true }),
  ]);
  const { id } = await controller.submit({
    directory,
    application: { name: 'sum', launch: 'spark', command: ['${main}', `${lingerS}`], inputs: { main: 'main.py' } },
    environments: [{ name: 'spark' }],
    resources: [
      {
        name: 'cluster',
        backend: 'slurm',
        env: { PYSPARK_PYTHON, SPARK_HOME, TMPDIR },
        parameters: { nodes: 2, vcpus: 1, memoryGib: 3 },
      },
    ],
  });
  return { controller, id, TMPDIR };
}

test('a Spark cluster is started on two nodes of Slurm, runs a job on both, and leaves no process and no file', async () => {
  const { controller, id, TMPDIR } = await submitted(0);
  const ended = await controller.wait(id);
  expect(ended.status, await controller.logs(id, { stream: 'stderr' })).toBe('succeeded');
  expect(JSON.parse(await controller.logs(id))).toEqual({ nodes: 2, tasks: 4, total: 500_500 });
  expect([sparkProcesses(), readdirSync(TMPDIR)]).toEqual(['', []]);
}, 300_000);

test('a cancel ends the cluster on every node', async () => {
  const { controller, id } = await submitted(600);
  await expect.poll(() => controller.logs(id), PATIENTLY).toContain('total');
  expect(sparkProcesses().match(/deploy\.worker\.Worker --host testhost/g)).toHaveLength(2);
  await controller.cancel(id);
  expect(await controller.wait(id)).toMatchObject({ status: 'cancelled' });
  await expect.poll(sparkProcesses, { timeout: 20_000 }).toBe('');
}, 300_000);
