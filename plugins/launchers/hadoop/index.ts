import { z } from 'zod';
import { validate, type Launcher, type Plugin } from 'mapek/plugin';
import { withCluster } from '../allocation.js';
import { mergeAliases, toProperties, withDerived } from '../settings.js';
import { withYarnKill, yarnTag } from '../yarn.js';
import { DERIVED, memoryAnalyzer, yarnCluster } from './cluster.js';
import { withOptions } from './command.js';
import { hdfsAnalyzer, hdfsMonitor } from './hdfs.js';
import { hadoopAnalyzer, siteMonitor } from './site-limits.js';
import { webHdfsSchema } from './webhdfs.js';

const ALIASES = {
  maps: 'mapreduce.job.maps',
  reduces: 'mapreduce.job.reduces',
  mapSlots: 'mapreduce.job.running.map.limit',
  reduceSlots: 'mapreduce.job.running.reduce.limit',
  mapMemoryGib: { property: 'mapreduce.map.memory.mb', mibSuffix: '' },
  reduceMemoryGib: { property: 'mapreduce.reduce.memory.mb', mibSuffix: '' },
  sortMb: 'mapreduce.task.io.sort.mb',
  compress: 'mapreduce.map.output.compress',
};
const SLOTS = ['mapSlots', 'reduceSlots'];
const TAGS = 'mapreduce.job.tags';

const schema = z.strictObject({
  /** The program that runs a command that starts with a jar. Default `hadoop`. */
  program: z.string().min(1).default('hadoop'),
  /** The folder of the cluster's `*-site.xml` files, on the controller's host. */
  configFolder: z.string().min(1).optional(),
  webhdfs: webHdfsSchema.optional(),
  /** Whether each part starts a YARN cluster on its own nodes, and stops it when it ends. */
  startCluster: z.boolean().optional(),
  /** More short names, each with its property. */
  aliases: z.record(z.string(), z.string()).optional(),
});
export type HadoopOptions = z.input<typeof schema>;

/** For jobs with `launch: "hadoop"`: the parameters of their `hadoop` environment become `-D` options. Also reads HDFS. */
export function hadoop(given: HadoopOptions = {}): Plugin {
  const { program, configFolder, webhdfs, startCluster, aliases: more } = validate(schema, given);
  const aliases = mergeAliases(ALIASES, more);
  const wrap: Launcher['wrap'] = (command, given, parameters, context) => {
    // A single node may be only the client of a larger cluster, so slots derived from its cores do not apply.
    const nodes = +(parameters.nodes ?? 1);
    const settings = withDerived(given, parameters, startCluster ? DERIVED : nodes > 1 ? SLOTS : []);
    const properties = toProperties(settings, aliases);
    // Slots are for each node, and Hadoop's limits are for the whole job.
    for (const name of SLOTS) {
      const { property } = aliases.get(name)!;
      if (name in settings && !(property in given)) properties[property] = +settings[name]! * nodes;
    }
    if (context && !startCluster) properties[TAGS] = [properties[TAGS], yarnTag(context)].filter(Boolean).join();
    const options = Object.entries(properties).flatMap(([property, value]) => ['-D', `${property}=${value}`]);
    const whole = withOptions(command, options, program);
    if (startCluster) return withCluster(whole, yarnCluster(settings, properties));
    return context ? withYarnKill(whole, context) : whole;
  };
  return {
    name: 'hadoop',
    launchers: [{ name: 'hadoop', wrap }],
    monitors: [...(configFolder ? [siteMonitor(configFolder)] : []), ...(webhdfs ? [hdfsMonitor(webhdfs)] : [])],
    analyzers: [...(startCluster ? [memoryAnalyzer(aliases)] : []), hadoopAnalyzer(aliases), hdfsAnalyzer],
  };
}
