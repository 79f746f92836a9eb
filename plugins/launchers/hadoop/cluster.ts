import { finding, type Analyzer, type Monitor, type Value } from 'mapek/plugin';
import { checkSettings, layerOf, propertyOf, type Aliases } from '../settings.js';
import { numberOf, readSiteFiles, type SiteProperties } from './site-files.js';

export const SITE_MONITOR = 'hadoop settings';

/** YARN refuses a container above these. */
const CEILINGS: [RegExp, string][] = [
  [/^mapreduce\.(map|reduce)\.memory\.mb$/, 'yarn.scheduler.maximum-allocation-mb'],
  [/^mapreduce\.(map|reduce)\.cpu\.vcores$/, 'yarn.scheduler.maximum-allocation-vcores'],
];

export function siteMonitor(folder: string): Monitor {
  return {
    name: SITE_MONITOR,
    freshS: 60,
    maxAgeS: 86_400,
    subjectOf: ({ environments, storage }) =>
      layerOf(environments, 'hadoop') || layerOf(storage, 'hdfs') ? '' : undefined,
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

/** Holds a job's settings to what the cluster's own allow. */
export function hadoopAnalyzer(aliases: Aliases): Analyzer {
  return {
    name: 'hadoop',
    shape(whole, { job, reading }) {
      checkSettings(job, 'hadoop', aliases);
      const site = reading(SITE_MONITOR) as SiteProperties | undefined;
      const names = Object.keys(layerOf(job.environments, 'hadoop')?.parameters ?? {});
      return names.reduce((space, name) => {
        const property = propertyOf(name, aliases) ?? '';
        const unit = aliases.get(name)?.mibSuffix === undefined ? 1 : 1024;
        const set = site?.get(property);
        // Hadoop ignores a job's value for a final property, so the run would be learnt under one that it never had.
        if (set?.isFinal) return space.define(name, valueOf(set.value, unit));
        const [, ceiling = ''] = CEILINGS.find(([pattern]) => pattern.test(property)) ?? [];
        const most = numberOf(site?.get(ceiling));
        return most ? space.narrow(name, { max: most / unit }, `${ceiling} is ${most}`) : space;
      }, whole);
    },
  };
}

function valueOf(text: string, unit: number): Value {
  if (/^(true|false)$/i.test(text)) return /true/i.test(text);
  return text && Number.isFinite(Number(text)) ? Number(text) / unit : text;
}
