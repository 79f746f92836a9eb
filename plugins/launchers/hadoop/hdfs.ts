import { z } from 'zod';
import { finding, InputError, pluralize, problemsIn, sharedDefinitions } from 'mapek/plugin';
import type { Analyzer, Job, Monitor } from 'mapek/plugin';
import { layerOf } from '../settings.js';
import { SITE_MONITOR } from './cluster.js';
import { numberOf, type SiteProperties } from './site-files.js';
import { activeNameNode, readStored, stepsOf, type Stored, type webHdfsSchema } from './webhdfs.js';

const NAME = 'hdfs';
const pathsSchema = z.union([z.string(), z.array(z.string()).min(1).max(100)]).optional();

const writtenPaths = (job: Job): unknown => layerOf(job.storage, NAME)?.extensions?.path;
const pathsOf = (job: Job): string[] => [pathsSchema.safeParse(writtenPaths(job)).data ?? []].flat();

/** Measures the data that a job names with `extensions.path` in its `hdfs` store. */
export function hdfsMonitor(options: z.output<typeof webHdfsSchema>): Monitor {
  return {
    name: NAME,
    // Summing a large tree is costly for the name node.
    freshS: 60,
    maxAgeS: 3600,
    timeoutS: 5,
    subjectOf: (job) => (pathsOf(job).length ? JSON.stringify(pathsOf(job)) : undefined),
    read: (job) => readStored(options, pathsOf(job)),
    async doctor(jobs) {
      const reached = await finding(
        'the name node',
        'Set "webhdfs.url" to its web address, usually on port 9870, with a "user" or a "token" that has not expired.',
        () => activeNameNode(options),
      );
      const paths = reached.ok ? [...new Set(jobs.flatMap(pathsOf))] : [];
      const measured = paths.map((path) =>
        finding(path, 'Correct the path, or let this user read it.', async () =>
          pluralize((await readStored(options, [path])).files, 'file'),
        ),
      );
      return [reached, ...(await Promise.all(measured))];
    },
  };
}

/** Makes the data's size, block size and replication features of the job, where it does not give them itself. */
export const hdfsAnalyzer: Analyzer = {
  name: NAME,
  shape(whole, { job, inputs = {}, reading }) {
    const layer = layerOf(job.storage, NAME);
    if (!layer) return whole;
    const problems = problemsIn(pathsSchema, writtenPaths(job), [
      'storage',
      job.storage!.indexOf(layer),
      'extensions',
      'path',
    ]);
    if (problems.length) throw new InputError(problems);
    pathsOf(job).forEach(stepsOf);

    const [stored, site] = [reading(NAME) as Stored | undefined, reading(SITE_MONITOR) as SiteProperties | undefined];
    const staged = Object.values(inputs).flat();
    const blockBytes = numberOf(site?.get('dfs.blocksize') ?? site?.get('dfs.block.size'));
    const found = {
      blockMb: stored?.blockMb ?? (blockBytes && blockBytes / 2 ** 20),
      replication: stored?.replication ?? numberOf(site?.get('dfs.replication')),
      inputFiles: stored && stored.files + staged.length,
      inputBytes: stored && staged.reduce((sum, { bytes }) => sum + bytes, stored.bytes),
    };
    const written = new Set(sharedDefinitions(job).map(({ name }) => name));
    return Object.entries(found).reduce(
      (space, [name, value]) => (value === undefined || written.has(name) ? space : space.define(name, value)),
      whole,
    );
  },
};
