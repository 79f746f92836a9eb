import { basename } from 'node:path';
import { z } from 'zod';
import { fill, validate, type Launcher, type Plugin } from 'mapek/plugin';
import { aliasesOf, checkSettings, propertiesOf } from '../settings.js';
import { fitToWorkers, workersMonitor } from './workers.js';

const ALIASES = {
  executors: 'spark.executor.instances',
  executorCores: 'spark.executor.cores',
  executorMemoryGib: { property: 'spark.executor.memory', mibSuffix: 'm' },
  driverMemoryGib: { property: 'spark.driver.memory', mibSuffix: 'm' },
  memoryFraction: 'spark.memory.fraction',
  parallelism: 'spark.default.parallelism',
  shufflePartitions: 'spark.sql.shuffle.partitions',
  compress: 'spark.shuffle.compress',
};

const schema = z.strictObject({
  /** The program on the first node. Default `spark-submit`. */
  submit: z.string().min(1).default('spark-submit'),
  /** It may hold parameters, as in `local[${vcpus}]`. By default Spark's own configuration decides. */
  master: z.string().min(1).optional(),
  /** A standalone master's web address. Jobs are then held to executors that its workers can start. */
  masterUi: z.url({ protocol: /^https?$/ }).optional(),
  /** More short names, each with its property. */
  aliases: z.record(z.string(), z.string()).optional(),
});
export type SparkOptions = z.input<typeof schema>;

/** For jobs with `launch: "spark"`: the parameters of their `spark` environment become `spark-submit --conf`. */
export function spark(given: SparkOptions = {}): Plugin {
  const options = validate(schema, given);
  const aliases = aliasesOf(ALIASES, options.aliases);

  const wrap: Launcher['wrap'] = (command, settings, parameters) => {
    const [submit, ...rest] = basename(command[0]!) === 'spark-submit' ? command : [options.submit, ...command];
    const properties = propertiesOf(settings, aliases);
    // A standalone master does not count executors, but hands out cores up to this.
    const cores = Number(properties[ALIASES.executors]) * Number(properties[ALIASES.executorCores]);
    if (cores) properties['spark.cores.max'] ??= cores;
    return [
      submit!,
      ...(options.master ? ['--master', fill(options.master, { vcpus: '*', ...parameters })] : []),
      ...Object.entries(properties).flatMap(([property, value]) => ['--conf', `${property}=${value}`]),
      ...rest,
    ];
  };

  return {
    name: 'spark',
    launchers: [{ name: 'spark', wrap }],
    monitors: options.masterUi ? [workersMonitor(options.masterUi)] : [],
    analyzers: [
      {
        name: 'spark',
        shape(space, { job }) {
          checkSettings(job, 'spark', aliases);
          return space;
        },
        check: fitToWorkers,
      },
    ],
  };
}
