import { z } from 'zod';
import { finding, InputError, pluralize, problemsIn, sharedDefinitions } from 'mapek/plugin';
import type { Analyzer, Job, Monitor } from 'mapek/plugin';
import { findLayer } from '../settings.js';
import { SITE_MONITOR } from './site-limits.js';
import { parseSize, type SiteProperties } from './site-files.js';
import { activeNameNode, readUsage, pathSegments, type HdfsUsage, type webHdfsSchema } from './webhdfs.js';

const NAME = 'hdfs';
const pathsSchema = z.union([z.string(), z.array(z.string()).min(1).max(100)]).optional();

const writtenPaths = (job: Job): unknown => findLayer(job.storage, NAME)?.extensions?.path;
const hdfsPaths = (job: Job): string[] => [pathsSchema.safeParse(writtenPaths(job)).data ?? []].flat();

/** Measures the data that a job names with `extensions.path` in its `hdfs` store. */
export function hdfsMonitor(options: z.output<typeof webHdfsSchema>): Monitor {
  return {
    name: NAME,
    // Summing a large tree is costly for the name node.
    freshS: 60,
    maxAgeS: 3600,
    timeoutS: 5,
    subjectOf: (job) => (hdfsPaths(job).length ? JSON.stringify(hdfsPaths(job)) : undefined),
    read: (job) => readUsage(options, hdfsPaths(job)),
    async doctor(jobs) {
      const reached = await finding(
        'the name node',
        'Set "webhdfs.url" to its web address, usually on port 9870, with a "user" or a "token" that has not expired.',
        () => activeNameNode(options),
      );
      const paths = reached.ok ? [...new Set(jobs.flatMap(hdfsPaths))] : [];
      const measured = paths.map((path) =>
        finding(path, 'Correct the path, or let this user read it.', async () =>
          pluralize((await readUsage(options, [path])).files, 'file'),
        ),
      );
      return [reached, ...(await Promise.all(measured))];
    },
  };
}

/** Adds the data's size, block size and replication as parameters, unless the job defines them. */
export const hdfsAnalyzer: Analyzer = {
  name: NAME,
  shape(whole, { job, inputs = {}, reading }) {
    const layer = findLayer(job.storage, NAME);
    if (!layer) return whole;
    const problems = problemsIn(pathsSchema, writtenPaths(job), [
      'storage',
      job.storage!.indexOf(layer),
      'extensions',
      'path',
    ]);
    if (problems.length) throw new InputError(problems);
    hdfsPaths(job).forEach(pathSegments);

    const [usage, site] = [reading(NAME) as HdfsUsage | undefined, reading(SITE_MONITOR) as SiteProperties | undefined];
    const staged = Object.values(inputs).flat();
    const blockBytes = parseSize(site?.get('dfs.blocksize') ?? site?.get('dfs.block.size'));
    const found = {
      blockMb: usage?.blockMb ?? (blockBytes && blockBytes / 2 ** 20),
      replication: usage?.replication ?? parseSize(site?.get('dfs.replication')),
      inputFiles: usage && usage.files + staged.length,
      inputBytes: usage && staged.reduce((sum, { bytes }) => sum + bytes, usage.bytes),
    };
    const written = new Set(sharedDefinitions(job).map(({ name }) => name));
    return Object.entries(found).reduce(
      (space, [name, value]) => (value === undefined || written.has(name) ? space : space.define(name, value)),
      whole,
    );
  },
};
