import { outputReferences, type Pipeline } from '../../../descriptors/index.js';
import type { Clock } from '../../clock.js';
import { isPipelineId, type PipelineId } from '../../knowledge/job-state.js';
import type { RemovalFilter } from '../../knowledge/job-store.js';
import type { Documents } from '../../knowledge/knowledge.js';
import type { Inputs } from '../../knowledge/order.js';
import { hashOf } from '../identifiers.js';
import type { PipelinePlan } from './results.js';

/** Written before the task's job is submitted, and again with the job's id. */
export interface TaskRecord {
  /** A hash of the job's command and inputs. A later run of the pipeline reuses a job with the same one. */
  signature?: string;
  id?: string;
  isReused?: boolean;
  /** The share of the pipeline's budget that the job was given. */
  budget?: number;
  /** Why the job could not be submitted. */
  problem?: string;
}

export interface PipelineRecord {
  id: PipelineId;
  owner: string;
  key?: string;
  priority?: number;
  after: string[];
  /** Of the descriptor and options, to tell a repeat from a different pipeline under the same key. */
  fingerprint: string;
  pipeline: Pipeline;
  /** For each step, the input files that no step makes, as they were found at submission. */
  inputs: Record<string, Inputs>;
  plan: PipelinePlan;
  tasks: Record<string, TaskRecord>;
  submittedAtS: number;
  isCancelling?: boolean;
  end?: { status: 'succeeded' | 'failed' | 'cancelled'; reason?: string; atS: number };
}

const RECORD = 'pipeline';
const LIVE = 'live pipeline';
const ofOwner = (owner: string): string => `pipeline of ${hashOf(owner)}`;
/** The runs of one pipeline. Its descriptor may be edited between them. */
const ofSeries = ({ owner, pipeline }: Pick<PipelineRecord, 'owner' | 'pipeline'>): string =>
  `pipeline run of ${hashOf(owner, pipeline.directory ?? '', pipeline.name ?? Object.keys(pipeline.steps)[0]!)}`;
/** An index entry is written before its record. One that stays alone for this long was left by a crash. */
const ORPHAN_AGE_S = 3600;

/** Pipelines as documents, with indexes of the live ones, of each owner's, and of each pipeline's runs. */
export class PipelineStore {
  constructor(
    private readonly documents: Documents,
    private readonly clock: Clock,
  ) {}

  get(id: string): Promise<PipelineRecord | undefined> {
    return this.documents.get(RECORD, id) as Promise<PipelineRecord | undefined>;
  }

  /** Returns the record that is stored under this id, which is an earlier one if there was any. */
  async add(record: PipelineRecord): Promise<PipelineRecord> {
    const { id, owner, submittedAtS } = record;
    for (const index of [LIVE, ofOwner(owner), ofSeries(record)]) await this.documents.put(index, id, {}, submittedAtS);
    return this.documents.update(RECORD, id, (earlier) => (earlier ?? record) as PipelineRecord, submittedAtS);
  }

  update({ id, submittedAtS }: PipelineRecord, change: (record: PipelineRecord) => void): Promise<PipelineRecord> {
    const changed = (stored: unknown): PipelineRecord => {
      if (!stored) throw new Error(`${id} has been removed`);
      change(stored as PipelineRecord);
      return stored as PipelineRecord;
    };
    return this.documents.update(RECORD, id, changed, submittedAtS);
  }

  /** The newest first. */
  list(owner: string | undefined, limit?: number): Promise<PipelineRecord[]> {
    return this.indexed(owner === undefined ? RECORD : ofOwner(owner), limit);
  }

  /** An owner's earlier runs of this pipeline, the newest first. */
  runsOf(owner: string, pipeline: Pipeline, limit: number): Promise<PipelineRecord[]> {
    return this.indexed(ofSeries({ owner, pipeline }), limit);
  }

  async live(): Promise<PipelineRecord[]> {
    return (await this.indexed(LIVE)).filter(({ end }) => !end);
  }

  /** `dependencies`, the jobs and pipelines that live pipelines have run or will read, and all those pipelines' jobs. */
  async inUse(dependencies: readonly string[]): Promise<string[]> {
    const jobsOf = (record?: PipelineRecord): string[] =>
      Object.values(record?.tasks ?? {}).flatMap(({ id }) => id ?? []);
    const used = (await this.live()).flatMap((record) => [
      ...record.after,
      ...jobsOf(record),
      ...Object.values(record.pipeline.steps).flatMap(({ application }) =>
        outputReferences(application).map(({ from }) => from),
      ),
    ]);
    const ids = [...new Set([...dependencies, ...used])];
    return [...ids, ...(await Promise.all(ids.filter(isPipelineId).map((id) => this.get(id)))).flatMap(jobsOf)];
  }

  async liveIds(): Promise<string[]> {
    return (await this.documents.list(LIVE)).map(({ name }) => name).reverse();
  }

  /** Takes a pipeline that has ended, or whose record is missing, off the index of live ones. */
  async retire(id: string, record: PipelineRecord | undefined): Promise<void> {
    const entry = record ? undefined : (await this.documents.list(LIVE)).find(({ name }) => name === id);
    if (record || (entry && this.clock.nowS() - entry.savedAtS > ORPHAN_AGE_S)) await this.documents.remove(LIVE, id);
  }

  /** Deletes the records of the ended pipelines that match, but not their jobs. */
  async remove({ id, owner, endedBeforeS = Infinity, keep = [] }: RemovalFilter): Promise<void> {
    const entries = id ? [] : await this.documents.list(owner === undefined ? RECORD : ofOwner(owner));
    for (const name of id ? [id] : entries.flatMap(({ name, savedAtS }) => (savedAtS < endedBeforeS ? name : []))) {
      const record = await this.get(name);
      if (!record?.end || record.end.atS >= endedBeforeS || keep.includes(name)) continue;
      for (const kind of [LIVE, RECORD, ofOwner(record.owner), ofSeries(record)])
        await this.documents.remove(kind, name);
    }
  }

  private async indexed(index: string, limit?: number): Promise<PipelineRecord[]> {
    const entries = await this.documents.list(index, limit);
    return (await Promise.all(entries.map(({ name }) => this.get(name)))).filter((record) => record !== undefined);
  }
}
