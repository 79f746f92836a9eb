import { join } from 'node:path';
import { spark } from 'mapek/spark';
import { expect, test } from 'vitest';
import { controllerIn, outputOf } from '../../support/cluster-cycle.js';
import { scratch } from '../../support/scratch.js';

const PROGRAM = `import json, sys
from pyspark.sql import SparkSession

session = SparkSession.builder.getOrCreate()
total = session.sparkContext.parallelize(range(1001), 4).sum()
with open(sys.argv[1], "w") as file:
    json.dump({"total": total, **dict(session.sparkContext.getConf().getAll())}, file)
session.stop()
`;
const masterUi = 'http://127.0.0.1:8080';
const { PYSPARK_PYTHON, SPARK_HOME, SPARK_LOCAL_IP } = process.env;
const plugin = spark({ submit: join(SPARK_HOME, 'bin/spark-submit'), master: 'spark://127.0.0.1:7077', masterUi });
const resources = [{ name: 'driver', backend: 'local', env: { PYSPARK_PYTHON, SPARK_HOME, SPARK_LOCAL_IP } }];
const master = async () => (await fetch(`${masterUi}/json/`)).json();

async function submitted(program, args, more = {}) {
  const directory = scratch({ 'main.py': program, 'in/a': 'a', 'in/b': 'b' });
  const controller = await controllerIn(directory, [plugin]);
  const inputs = { program: 'main.py', texts: 'in/*' };
  const application = { name: 'main', launch: 'spark', command: ['${program}', ...args], inputs, ...more };
  const { id } = await controller.submit({ directory, application, environments: [{ name: 'spark' }], resources });
  return { controller, id };
}

test('tuned parameters reach a real Spark application, within what its workers have', async () => {
  const directory = scratch({ 'sum.py': PROGRAM });
  const controller = await controllerIn(directory, [plugin]);
  const parameters = {
    executors: 1,
    executorCores: { values: [2, 8] },
    executorMemoryGib: 0.5,
    shufflePartitions: { formula: '3 * executorCores' },
    'spark.app.name': "it's a sum",
  };
  const job = {
    directory,
    application: {
      name: 'sum',
      launch: 'spark',
      command: ['${program}', 'seen.json'],
      inputs: { program: 'sum.py' },
      outputs: ['seen.json'],
    },
    environments: [{ name: 'spark', parameters }],
    resources,
  };
  expect(await controller.doctor([job])).toContainEqual(
    expect.objectContaining({ ok: true, what: 'the master: 1 live worker with 4 cores' }),
  );
  expect((await controller.plan(job)).rejected).toMatchObject([{ by: 'spark', count: 1 }]);

  const ended = await controller.wait((await controller.submit(job)).id);
  expect(ended.status, await controller.logs(ended.id, { stream: 'stderr' })).toBe('succeeded');
  expect(JSON.parse(outputOf(ended, 'seen.json'))).toMatchObject({
    total: 500_500,
    'spark.executor.memory': '512m',
    'spark.sql.shuffle.partitions': '6',
  });
  const { completedapps } = await master();
  expect(completedapps).toMatchObject([{ name: "it's a sum", memoryperexecutor: 512 }]);
  expect((await controller.plan(job)).best.runtimeS.p50 / ended.runtimeS).toBeCloseTo(1, 0);
});

test("arguments arrive byte for byte, though they look like Spark's own, and the exit status comes back", async () => {
  const args = ["it's", 'a b', '$HOME', 'c(4,2*7)', '', 'two\nlines', '--master', '--conf'];
  const { controller, id } = await submitted('import json, sys; print(json.dumps(sys.argv[1:])); sys.exit(3)', args);
  expect(await controller.wait(id)).toMatchObject({ status: 'failed', attempts: [{ parts: [{ exitCode: 3 }] }] });
  expect(JSON.parse(await controller.logs(id))).toEqual(args);
});

test('each part of a study is a submission of its own', async () => {
  const split = { over: 'texts', parts: 2 };
  const { controller, id } = await submitted('import sys; print(open(sys.argv[1]).read())', ['${texts}'], { split });
  expect(await controller.wait(id)).toMatchObject({ status: 'succeeded' });
  expect(await Promise.all([0, 1].map((part) => controller.logs(id, { part })))).toEqual(['a\n', 'b\n']);
});

test('a cancel gives the cores back to the master', async () => {
  const { controller, id } = await submitted('import pyspark, time; pyspark.SparkContext(); time.sleep(600)', []);
  const patiently = { timeout: 120_000, interval: 500 };
  await expect.poll(master, patiently).toMatchObject({ coresused: 4 });
  await controller.cancel(id);
  expect(await controller.wait(id)).toMatchObject({ status: 'cancelled' });
  await expect.poll(master, patiently).toMatchObject({ coresused: 0, activeapps: [] });
});
