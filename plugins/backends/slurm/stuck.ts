import type { Host } from '../../sdk/kit/index.js';
import { readAssociations } from './limits.js';
import { nodeCapacity, selectNodes, readSinfo } from './sinfo.js';
import type { SqueueJob } from './squeue.js';

/** Pending reasons that hold however idle the cluster is. */
const PERMANENT_REASON =
  /^((QOS|Assoc)Max\w*Per(Job|Node)\w*|QOSMin\w+|PartitionTimeLimit|(Account|QOS)NotAllowed|InvalidQOS|BadConstraints|MaxMemPerLimit|DependencyNeverSatisfied)$/;

/** Slurm gives PartitionConfig until a scheduling pass has found the precise reason, so it counts only after this. */
const PRECISE_REASON_WITHIN_S = 300;

/** Marks as failed the pending jobs that can never start. A job stays queued if its reason cannot be confirmed. */
export async function markStuck(client: Host, jobs: readonly SqueueJob[], cluster?: string): Promise<SqueueJob[]> {
  let sinfo: Promise<string> | undefined;
  let associations: ReturnType<typeof readAssociations> | undefined;

  async function isStuck({ pending, reason = '', submittedAtS = Infinity }: SqueueJob): Promise<boolean> {
    // With several partitions, the reason is that of only one.
    if (!pending || pending.partition.includes(',')) return false;
    const { partition, account, nodes } = pending;
    switch (reason) {
      case 'PartitionConfig':
        return Date.now() / 1000 - submittedAtS > PRECISE_REASON_WITHIN_S;
      // Slurm also gives this reason while the nodes that the job needs are down or drained.
      case 'PartitionNodeLimit': {
        const allowed = nodeCapacity(selectNodes(await (sinfo ??= readSinfo(client, cluster)), { partition }));
        return nodes > allowed.nodes! || nodes < (allowed.minNodes ?? 1);
      }
      // Slurm also gives this reason while slurmctld has not loaded the associations, and at some sites that have none.
      case 'InvalidAccount': {
        const valid = await (associations ??= readAssociations(client, cluster));
        return valid?.every((row) => row.Account !== account || (row.Partition ?? partition) !== partition) ?? false;
      }
      default:
        return PERMANENT_REASON.test(reason);
    }
  }

  const marked: SqueueJob[] = [];
  for (const job of jobs) {
    const stuck = job.pending && (await isStuck(job).catch(() => false));
    marked.push(
      stuck ? { ...job, state: 'failed', isStuck: true, reason: `Slurm can never start it: ${job.reason}` } : job,
    );
  }
  return marked;
}
