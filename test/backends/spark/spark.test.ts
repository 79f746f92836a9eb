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

test('tuned parameters reach a real Spark application, within what its workers have', async () => {
  const directory = scratch({ 'sum.py': PROGRAM });
  const submit = join(process.env.SPARK_HOME, 'bin/spark-submit');
  const controller = await controllerIn(directory, [spark({ submit, master: 'spark://127.0.0.1:7077', masterUi })]);
  const parameters = {
    executors: 1,
    executorCores: { values: [2, 8] },
    executorMemoryGib: 0.5,
    shufflePartitions: { formula: '3 * executorCores' },
    'spark.app.name': "it's a sum",
  };
  const { PYSPARK_PYTHON, SPARK_HOME, SPARK_LOCAL_IP } = process.env;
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
    resources: [{ name: 'driver', backend: 'local', env: { PYSPARK_PYTHON, SPARK_HOME, SPARK_LOCAL_IP } }],
  };
  expect((await controller.plan(job)).rejected).toMatchObject([{ by: 'spark', count: 1 }]);

  const ended = await controller.wait((await controller.submit(job)).id);
  expect(ended.status, await controller.logs(ended.id, { stream: 'stderr' })).toBe('succeeded');
  expect(JSON.parse(outputOf(ended, 'seen.json'))).toMatchObject({
    total: 500_500,
    'spark.executor.memory': '512m',
    'spark.sql.shuffle.partitions': '6',
  });
  const { completedapps } = await (await fetch(`${masterUi}/json/`)).json();
  expect(completedapps).toMatchObject([{ name: "it's a sum", memoryperexecutor: 512 }]);
  expect((await controller.plan(job)).best.runtimeS.p50 / ended.runtimeS).toBeCloseTo(1, 0);
});
