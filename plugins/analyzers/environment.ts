import { sizeOf, type Analyzer, type Job, type Space } from 'mapek/plugin';

const REASON = 'a command with launch "single" uses one node';

/** A job with no command is planned over its nodes as written. */
const isSingle = ({ application: { command, launch = 'single' } }: Job): boolean => !!command && launch === 'single';

/** Gives each of a node's cores a map slot, and every other core a reduce slot, where the job gives none. */
function withHadoopSlots(whole: Space): Space {
  return whole.branches
    .filter(({ parameters }) => 'vcpus' in parameters)
    .reduce(
      (space, { resource: { name } }) =>
        space
          .complete('mapSlots', { formula: 'ceil(vcpus)' }, name)
          .complete('reduceSlots', { formula: 'ceil(vcpus / 2)' }, name),
      whole,
    );
}

const usesHadoop = ({ application, environments }: Job): boolean =>
  application.launch === 'hadoop' || Boolean(environments?.some(({ name }) => name === 'hadoop'));

/** Fits the environment to the nodes, and the nodes to the launch: more than a command can use would be billed idle. */
export const environmentAnalyzer: Analyzer = {
  name: 'environment',

  shape(given, { job }) {
    const whole = usesHadoop(job) ? withHadoopSlots(given) : given;
    if (!isSingle(job)) return whole;
    return whole.branches.reduce((space, { resource: { name } }) => {
      const narrowed = space.narrow('nodes', { max: 1 }, REASON, name);
      return (narrowed.branches.length === space.branches.length ? narrowed : space).define('nodes', 1, name);
    }, whole);
  },

  check: (configuration, { job }) =>
    sizeOf(configuration).nodes > 1 && isSingle(job) ? { reject: REASON } : undefined,
};
