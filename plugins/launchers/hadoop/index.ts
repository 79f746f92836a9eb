import { z } from 'zod';
import { validate, type Launcher, type Plugin } from 'mapek/plugin';
import { aliasesOf, propertiesOf } from '../settings.js';
import { hadoopAnalyzer, siteMonitor } from './cluster.js';
import { withOptions } from './command.js';
import { hdfsAnalyzer, hdfsMonitor } from './hdfs.js';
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

const schema = z.strictObject({
  /** The program that runs a command that starts with a jar. Default `hadoop`. */
  program: z.string().min(1).default('hadoop'),
  /** The folder of the cluster's `*-site.xml` files, on the controller's host. */
  configFolder: z.string().min(1).optional(),
  webhdfs: webHdfsSchema.optional(),
  /** More short names, each with its property. */
  aliases: z.record(z.string(), z.string()).optional(),
});
export type HadoopOptions = z.input<typeof schema>;

/** For jobs with `launch: "hadoop"`: the parameters of their `hadoop` environment become `-D` options. Also reads HDFS. */
export function hadoop(given: HadoopOptions = {}): Plugin {
  const { program, configFolder, webhdfs, aliases: more } = validate(schema, given);
  const aliases = aliasesOf(ALIASES, more);
  const wrap: Launcher['wrap'] = (command, settings) => {
    const properties = Object.entries(propertiesOf(settings, aliases));
    return withOptions(
      command,
      properties.flatMap(([property, value]) => ['-D', `${property}=${value}`]),
      program,
    );
  };
  return {
    name: 'hadoop',
    launchers: [{ name: 'hadoop', wrap }],
    monitors: [...(configFolder ? [siteMonitor(configFolder)] : []), ...(webhdfs ? [hdfsMonitor(webhdfs)] : [])],
    analyzers: [hadoopAnalyzer(aliases), hdfsAnalyzer],
  };
}
