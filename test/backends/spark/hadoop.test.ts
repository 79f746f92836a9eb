// Spark ships Hadoop's client, which runs MapReduce in one process. It has no name node and no YARN.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hadoop } from 'mapek/hadoop';
import { expect, test } from 'vitest';
import { controllerIn } from '../../support/cluster-cycle.js';
import { hadoopStandIn } from '../../support/hadoop-stand-in.js';
import { scratch } from '../../support/scratch.js';

const jars = join(process.env.SPARK_HOME, 'jars/*');
const SITE = `<configuration>
  <property><name>buffer</name><value>20</value></property>
  <property><name>mapreduce.task.io.sort.mb</name><value>\${buffer}</value><final>true</final></property>
</configuration>`;
/** What Hadoop's own script does for `hadoop jar`. */
const HADOOP = `#!/bin/sh
shift
exec java -cp "$(dirname "$0")/conf:${jars}" org.apache.hadoop.util.RunJar "$@"`;

test("tuned parameters reach a real MapReduce job, within what the site's files allow", async () => {
  const directory = scratch({ 'conf/mapred-site.xml': SITE, hadoop: HADOOP, lines: 'a\nb\nc\n' });
  const program = join(directory, 'hadoop');
  chmodSync(program, 0o755);
  execFileSync('javac', ['-proc:none', '-cp', jars, '-d', '.', join(import.meta.dirname, 'Copy.java')], {
    cwd: directory,
  });
  execFileSync('jar', ['cf', 'copy.jar', 'Copy.class'], { cwd: directory });

  const controller = await controllerIn(directory, [hadoop({ program, configFolder: join(directory, 'conf') })]);
  const shown = ['mapreduce.task.io.sort.mb', 'mapreduce.map.memory.mb', 'mapreduce.job.name'];
  const parameters = { reduces: 3, sortMb: { values: [50, 100] }, mapMemoryGib: 1.5, 'mapreduce.job.name': "it's a=b" };
  const job = {
    directory,
    application: {
      name: 'copy',
      launch: 'hadoop',
      command: ['${jar}', 'Copy', '${lines}', 'out', ...shown],
      inputs: { jar: 'copy.jar', lines: 'lines' },
      outputs: ['out/part-*'],
    },
    environments: [{ name: 'hadoop', parameters }],
    resources: [{ name: 'edge', backend: 'local' }],
  };
  expect((await controller.doctor([job])).filter(({ ok }) => !ok)).toEqual([]);
  const ended = await controller.wait((await controller.submit(job)).id);
  expect(ended.status, await controller.logs(ended.id, { stream: 'stderr' })).toBe('succeeded');
  expect(ended.outputs).toHaveLength(3);
  expect(await controller.logs(ended.id)).toBe("20\n1536\nit's a=b\n");
  expect(await controller.history.list()).toMatchObject([{ parameters: { reduces: 3, sortMb: 20 } }]);
});

test("every setting of a started cluster is one that Hadoop's own files of defaults document", () => {
  const { home, env, program } = hadoopStandIn('true');
  const settings = { maps: 1, reduces: 1, mapSlots: 1, reduceSlots: 1, mapMemoryGib: 1, reduceMemoryGib: 1 };
  const [shell, ...args] = hadoop({ program, startCluster: true }).launchers[0].wrap(['a.jar'], settings, {});
  execFileSync(shell, args, { env });
  const jar = readdirSync(dirname(jars)).find((name) => name.startsWith('hadoop-client-api'));
  execFileSync('jar', ['xf', join(dirname(jars), jar), 'yarn-default.xml', 'mapred-default.xml'], { cwd: home });
  const namesIn = (...files) =>
    files.flatMap((file) => readFileSync(join(home, file), 'utf8').match(/(?<=<name>|-D )[\w.-]+/g));
  const documented = namesIn('yarn-default.xml', 'mapred-default.xml');
  const used = [...namesIn('conf-0/yarn-site.xml', 'conf-0/mapred-site.xml', 'calls'), 'mapreduce.job.tags'];
  expect(used.length).toBeGreaterThan(25);
  expect(used.filter((name) => !documented.includes(name))).toEqual([]);
});
