import { finding, type Analyzer, type Monitor, type Value } from 'mapek/plugin';
import { checkSettings, findLayer, propertyName, type Aliases } from '../settings.js';
import { parseSize, readSiteFiles, type SiteProperties } from './site-files.js';

export const SITE_MONITOR = 'hadoop settings';

/** YARN refuses a container above these. */
const MAX_ALLOCATIONS: [RegExp, string][] = [
  [/^mapreduce\.(map|reduce)\.memory\.mb$/, 'yarn.scheduler.maximum-allocation-mb'],
  [/^mapreduce\.(map|reduce)\.cpu\.vcores$/, 'yarn.scheduler.maximum-allocation-vcores'],
];

export function siteMonitor(folder: string): Monitor {
  return {
    name: SITE_MONITOR,
    freshS: 60,
    maxAgeS: 86_400,
    subjectOf: ({ environments, storage }) =>
      findLayer(environments, 'hadoop') || findLayer(storage, 'hdfs') ? '' : undefined,
    read: () => readSiteFiles(folder),
    doctor: async () => [
      await finding(
        `${folder} can be read`,
        'Set "configFolder" to a copy of the cluster\'s HADOOP_CONF_DIR on this host.',
        () => readSiteFiles(folder),
      ),
    ],
  };
}

/** Limits a job's settings to what the cluster's configuration allows. */
export function hadoopAnalyzer(aliases: Aliases): Analyzer {
  return {
    name: 'hadoop',
    shape(whole, { job, reading }) {
      checkSettings(job, 'hadoop', aliases);
      const site = reading(SITE_MONITOR) as SiteProperties | undefined;
      const names = Object.keys(findLayer(job.environments, 'hadoop')?.parameters ?? {});
      return names.reduce((space, name) => {
        const property = propertyName(name, aliases) ?? '';
        const unit = aliases.get(name)?.mibSuffix === undefined ? 1 : 1024;
        const set = site?.get(property);
        // Hadoop ignores a job's value for a final property, so the history would record a value that was never used.
        if (set?.isFinal) return space.define(name, parseValue(set.value, unit));
        const [, limitName = ''] = MAX_ALLOCATIONS.find(([pattern]) => pattern.test(property)) ?? [];
        const max = parseSize(site?.get(limitName));
        return max ? space.narrow(name, { max: max / unit }, `${limitName} is ${max}`) : space;
      }, whole);
    },
  };
}

function parseValue(text: string, unit: number): Value {
  if (/^(true|false)$/i.test(text)) return /true/i.test(text);
  return text && Number.isFinite(Number(text)) ? Number(text) / unit : text;
}
