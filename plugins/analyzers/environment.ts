import { sizeOf, type Analyzer, type Job } from 'mapek/plugin';

const REASON = 'a command with launch "single" uses one node';

/** A job with no command is planned over its nodes as written. */
const isSingle = ({ application: { command, launch = 'single' } }: Job): boolean => !!command && launch === 'single';

/** Fits the nodes to how the command is launched: more than it can use would be paid for and idle. */
export const environmentAnalyzer: Analyzer = {
  name: 'environment',

  shape(whole, { job }) {
    if (!isSingle(job)) return whole;
    return whole.branches.reduce((space, { resource: { name } }) => {
      const narrowed = space.narrow('nodes', { max: 1 }, REASON, name);
      return (narrowed.branches.length === space.branches.length ? narrowed : space).define('nodes', 1, name);
    }, whole);
  },

  check: (configuration, { job }) =>
    sizeOf(configuration).nodes > 1 && isSingle(job) ? { reject: REASON } : undefined,
};
