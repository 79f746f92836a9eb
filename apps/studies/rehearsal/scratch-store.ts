import { spentUnder, type JobState, type JobStore, type Knowledge } from '../../../core/index.js';
import { openKnowledge } from '../../../knowledge/index.js';

/**
 * An empty knowledge base whose jobs stay in memory. A rehearsal has one controller that never crashes, and writing
 * each of a job's states to SQL would take most of its time.
 */
export async function scratchKnowledge(): Promise<Knowledge> {
  const knowledge = await openKnowledge(':memory:');
  const states = new Map<string, JobState>();
  /** By claim name, in order of expiry. */
  const spending = new Map<string, { spent: number; entries: { amount: number; untilS: number }[] }>();

  const commit: JobStore['commit'] = async (_, changes, runs, nowS = 0) => {
    for (const { job, before } of changes) {
      states.set(job.id, job);
      const closed = job.attempts.filter(
        ({ phase }, i) => phase === 'closed' && before?.attempts[i]?.phase !== 'closed',
      );
      for (const [attempt, claim] of closed.flatMap((each) => each.claims.map((held) => [each, held] as const))) {
        if (!claim.spentForS) continue;
        const [account, amount] = [spending.get(claim.name) ?? { spent: 0, entries: [] }, spentUnder(claim, attempt)];
        account.spent += amount;
        account.entries.push({ amount, untilS: nowS + claim.spentForS });
        spending.set(claim.name, account);
      }
    }
    await knowledge.history.append(runs);
    return { duplicates: [], claimConflicts: [] };
  };
  const pollChanges: JobStore['pollChanges'] = async (_, __, nowS = 0) => {
    for (const account of spending.values()) {
      while (account.entries[0] && account.entries[0].untilS <= nowS) account.spent -= account.entries.shift()!.amount;
    }
    const usage = [...spending].map(
      ([name, { spent, entries }]) => [name, { live: 0, spent, expiresAtS: entries[0]?.untilS }] as const,
    );
    return { cancelled: [], hasOrphans: false, usage: new Map(usage) };
  };
  return { ...knowledge, jobs: { ...knowledge.jobs, commit, pollChanges, get: async (id) => states.get(id) } };
}
