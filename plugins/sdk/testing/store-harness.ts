import { advance } from 'mapek/plugin';
import type { Assignment, Claim, CommitResult, JobEvent, JobState, Knowledge, Lease, Run } from 'mapek/plugin';

export interface StoreSuiteOptions {
  /** Names a place where nothing is stored yet. It is called once for each check. */
  location(): string | Promise<string>;
  /** As a plugin's `knowledge`. It is called again for the same place, to simulate another controller. */
  open(location: string): Promise<Knowledge>;
}

/** Text that a store must keep as it is. */
export const AWKWARD = `it's "né 数" ?; $1 \\ -- 🙂`;

/** Opens a store as several controllers would for one check, and closes it afterwards. */
export class StoreHarness {
  private readonly opened: Knowledge[] = [];

  private constructor(
    private readonly options: StoreSuiteOptions,
    private readonly location: string,
  ) {}

  static async run(options: StoreSuiteOptions, check: (harness: StoreHarness) => Promise<void>): Promise<void> {
    const harness = new StoreHarness(options, await options.location());
    try {
      await check(harness);
    } finally {
      await harness.closeAll();
    }
  }

  async open(): Promise<Knowledge> {
    const knowledge = await this.options.open(this.location);
    this.opened.push(knowledge);
    return knowledge;
  }

  async openWithLease(
    ttlS = 600,
  ): Promise<Knowledge & { lease: Lease; add: (...jobs: JobState[]) => Promise<CommitResult> }> {
    const knowledge = await this.open();
    const { jobs, history, documents } = knowledge;
    const lease = await jobs.acquireLease(ttlS);
    const add = (...added: JobState[]): Promise<CommitResult> =>
      jobs.commit(
        lease,
        added.map((job) => ({ job })),
        [],
      );
    return { jobs, history, documents, close: () => knowledge.close(), lease, add };
  }

  async closeAll(): Promise<void> {
    for (const knowledge of this.opened.splice(0)) await knowledge.close();
  }
}

export function waitingJob(id: string, changes: Partial<JobState> = {}, backend = 'fake'): JobState {
  const job = { application: { name: AWKWARD, command: ['true'] }, resources: [{ name: 'site', backend }] };
  const descriptor = { hash: `hash-of-${backend}`, job };
  const fixed = { owner: '', fingerprint: id, after: [], submittedAtS: 1_800_000_000.25, attempts: [] };
  return { id, descriptor, status: 'waiting', ...fixed, ...changes };
}

/** The job with a new attempt of two parts, at 3,600 an hour each. */
export function planned(job: JobState, claims: Claim[] = []): JobState {
  const configuration = { resource: 'site', parameters: { nodes: 1, pricePerHour: 3600 } };
  const order: Assignment['order'] = {
    token: `t-${job.id}-${job.attempts.length + 1}`,
    name: AWKWARD,
    folder: job.id,
    resource: job.descriptor.job.resources[0]!,
    parameters: configuration.parameters,
    nodes: 1,
    launch: 'single',
    env: {},
    parts: [0, 2].map((index) => ({ index, command: ['echo', AWKWARD], inputs: [] })),
    outputs: [],
  };
  const assignment = { kind: 'work', backend: 'fake', rents: false, isMovable: false } as const;
  return advance(job, { type: 'planned', assignment: { ...assignment, configuration, order, claims } }, 1).job;
}

/** Each state through which a planned job goes until its attempt is closed. Each part runs for 2 s. */
export function lifeOf(job: JobState, status: 'succeeded' | 'timeout' = 'succeeded'): JobState[] {
  const { token } = job.attempts.at(-1)!.order;
  const events: JobEvent[] = [
    { type: 'started', token, handle: { id: AWKWARD } },
    { type: 'unreachable', token, reason: AWKWARD },
    { type: 'reported', token, parts: [{ index: 2, status: 'running' }] },
    { type: 'reported', token, parts: [0, 2].map((index) => ({ index, status, runtimeS: 2 })) },
    { type: 'collected', token, parts: [], transferS: 0 },
    { type: 'released', token },
  ];
  return events.map((event) => (job = advance(job, event, 2).job));
}

export function runOf(key: string, changes: Partial<Run> = {}): Run {
  const parameters = { nodes: 2, text: AWKWARD, flag: true };
  const measures = { runtimeS: 0.1 + 0.2, endedAtS: 1_800_000_000.125 };
  return { key, application: 'sort', resource: 'site', parameters, status: 'succeeded', ...measures, ...changes };
}
