import { basename } from 'node:path';
import { z } from 'zod';
import { fill, InputError, validate } from 'mapek/plugin';
import type { Analyzer, Launcher, Plugin, Values } from 'mapek/plugin';
import { withCluster } from '../allocation.js';
import { checkSettings, findLayer, mergeAliases, toProperties, withDerived } from '../settings.js';
import { addressList } from '../web.js';
import { withYarnKill, yarnTag } from '../yarn.js';
import { DERIVED, deriveExecutors, plannedWorkers, SPARK_CLUSTER } from './cluster.js';
import { fitToWorkers, WORKERS_MONITOR, workersMonitor, type Worker } from './workers.js';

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
const DEPLOY_MODE = 'spark.submit.deployMode';

const schema = z
  .strictObject({
    /** The program on the first node. Default `spark-submit`. */
    submit: z.string().min(1).default('spark-submit'),
    /** It may hold parameters, as in `local[${vcpus}]`. By default Spark's own configuration decides. */
    master: z.string().min(1).optional(),
    /**
     * A standalone master's web address, or a list with its standbys. Jobs are then limited to executors that its
     * workers can start.
     */
    masterUi: addressList.optional(),
    /** Whether each part starts a standalone cluster on its own nodes, and stops it when it ends. */
    startCluster: z.boolean().optional(),
    /** More short names, each with its property. */
    aliases: z.record(z.string(), z.string()).optional(),
  })
  .refine(({ startCluster, master, masterUi }) => !(startCluster && (master ?? masterUi)), {
    path: ['startCluster'],
    error: 'cannot be combined with master or masterUi',
  });
export type SparkOptions = z.input<typeof schema>;

/** The value of one of spark-submit's own options, which come before the application, or else of its property. */
function submitOption(
  args: readonly string[],
  settings: Readonly<Record<string, unknown>>,
  flag: string,
  property: string,
): unknown {
  const values = { ...settings };
  for (let i = 0; args[i]?.startsWith('-'); i++) {
    if (/^(--verbose|-v|--supervise|--load-spark-defaults)$/.test(args[i]!)) continue;
    const [name, ...value] = args[i]!.includes('=') ? args[i]!.split('=') : [args[i], ...(args[++i] ?? '').split('=')];
    if (name === '--conf' || name === '-c') values[value[0]!] = value.slice(1).join('=');
    else values[name!] = value.join('=');
  }
  return values[flag] ?? values[property];
}

/** For jobs with `launch: "spark"`: the parameters of their `spark` environment become `spark-submit --conf`. */
export function spark(given: SparkOptions = {}): Plugin {
  const options = validate(schema, given);
  const aliases = mergeAliases(ALIASES, options.aliases);
  const withSubmit = (command: readonly string[]): readonly string[] =>
    basename(command[0]!) === 'spark-submit' ? command : [options.submit, ...command];
  const isClusterMode = (args: readonly string[], settings: Readonly<Record<string, unknown>>): boolean =>
    JSON.stringify(submitOption(args, settings, '--deploy-mode', DEPLOY_MODE) ?? '').includes('"cluster"');

  const wrap: Launcher['wrap'] = (command, settings, parameters, context) => {
    const [submit, ...args] = withSubmit(command);
    const all: Values = options.startCluster ? withDerived(settings, parameters, DERIVED) : settings;
    const properties = toProperties(all, aliases);
    // A standalone master does not count executors, but hands out cores up to this.
    const cores = Number(properties[ALIASES.executors]) * Number(properties[ALIASES.executorCores]);
    if (cores) properties['spark.cores.max'] ??= cores;
    // Under dynamic allocation, `executors` would be only the initial number.
    if (ALIASES.executors in properties) properties['spark.dynamicAllocation.enabled'] ??= false;
    const onYarn = context && isClusterMode(args, properties);
    if (onYarn) {
      properties['spark.yarn.tags'] = [properties['spark.yarn.tags'], yarnTag(context)].filter(Boolean).join();
      properties['spark.yarn.submit.waitAppCompletion'] = true;
    } else if (context) {
      // The site's default may be cluster mode, in which the client does not follow the application.
      properties[DEPLOY_MODE] ??= 'client';
    }
    const whole = [
      submit!,
      ...(options.master ? ['--master', fill(options.master, { vcpus: '*', ...parameters })] : []),
      ...Object.entries(properties).flatMap(([property, value]) => ['--conf', `${property}=${value}`]),
      ...args,
    ];
    return options.startCluster ? withCluster(whole, SPARK_CLUSTER) : onYarn ? withYarnKill(whole, context) : whole;
  };

  const analyzer: Analyzer = {
    name: 'spark',
    shape(space, { job }) {
      checkSettings(job, 'spark', aliases);
      const { launch, command = [''] } = job.application;
      if (launch !== 'spark') return space;
      const [args, settings] = [withSubmit(command).slice(1), findLayer(job.environments, 'spark')?.parameters ?? {}];
      const master = submitOption(args, { ...settings, '--master': options.master }, '--master', 'spark.master');
      if (isClusterMode(args, settings) && (master !== 'yarn' || options.startCluster)) {
        throw new InputError(
          'Spark\'s cluster deploy mode needs the master "yarn": elsewhere the driver can be neither timed nor cancelled. Use client mode.',
        );
      }
      return options.startCluster ? deriveExecutors(space, aliases) : space;
    },
    check({ parameters }, { job, reading }) {
      if (job.application.launch !== 'spark') return undefined;
      const workers = options.startCluster
        ? plannedWorkers(parameters)
        : (reading(WORKERS_MONITOR) as Worker[] | undefined);
      return fitToWorkers(parameters, workers);
    },
  };

  return {
    name: 'spark',
    launchers: [{ name: 'spark', wrap }],
    monitors: options.masterUi ? [workersMonitor(options.masterUi)] : [],
    analyzers: [analyzer],
  };
}
