import { randomUUID } from 'node:crypto';
import {
  DiskQuotaError,
  formatNumber,
  isPipelineId,
  UnknownJobError,
  type PipelineDryRun,
  type PipelinePlan,
  type PipelineView,
} from '../../core/index.js';
import type { Controller, Event, JobFilter, JobView, LogOptions, Plan, PlanOptions } from '../../core/index.js';
import type { DryRun, DryRunOptions, JobTotals, QuotaStatus, SubmitOptions, UsageReport } from '../../core/index.js';
import { filter, type Observable } from 'rxjs';
import { didYouMean, InputError, type Job } from '../../descriptors/index.js';
import { isUpload, type NamedUpload } from './fields.js';
import type { Listing } from './listing.js';
import { openLog, openOutput, type OpenedOutput } from './outputs.js';
import type { OwnerQueue } from './owner-queue.js';
import { recoverRequest, type PastRequest } from './past-request.js';
import type { JobRequest } from './request.js';
import { mapValues } from './template.js';
import type { Content, Upload, Uploads } from './uploads.js';

export interface Caller {
  owner: string;
  /** An operator also sees and cancels the jobs of others. */
  isOperator?: boolean;
}

export type AccountSubmitOptions = Omit<SubmitOptions, 'owner'>;

interface AccountDeps {
  controller: Controller;
  listings: ReadonlyMap<string, Listing>;
  uploadsFor: (owner: string) => Uploads;
  plans: OwnerQueue;
  dryRuns: OwnerQueue;
}

const GIB = 2 ** 30;
const isDisk = ({ measure }: QuotaStatus): boolean => measure === 'diskGib';

/** The catalogue's operations, for one caller. Another owner's job is treated as one that does not exist. */
export class Account {
  readonly owner: string;
  readonly isOperator: boolean;

  constructor(
    { owner, isOperator }: Caller,
    private readonly deps: AccountDeps,
  ) {
    this.owner = owner;
    this.isOperator = isOperator === true;
  }

  /** Stores a file for requests to name. */
  async upload(content: Content): Promise<Upload> {
    const disk = (await this.deps.controller.quotas(this.owner)).find(isDisk);
    return this.deps
      .uploadsFor(this.owner)
      .add(content, disk && { limitBytes: disk.limit * GIB, jobBytes: disk.used * GIB });
  }

  /** For an application that is a pipeline, call it as `plan<PipelinePlan>`. */
  async plan<P extends Plan | PipelinePlan = Plan>(
    request: JobRequest,
    options: Omit<PlanOptions, 'owner'> = {},
  ): Promise<P> {
    const { controller, plans } = this.deps;
    const { owner } = this;
    return plans.run(
      owner,
      options.signal,
      async () => controller.plan(await this.prepareJob(request), { ...options, owner }) as Promise<P>,
    );
  }

  async dryRun<D extends DryRun | PipelineDryRun = DryRun>(
    request: JobRequest,
    options: Omit<DryRunOptions, 'owner'> = {},
  ): Promise<D> {
    const { controller, dryRuns } = this.deps;
    const { owner } = this;
    return dryRuns.run(
      owner,
      options.signal,
      async () => controller.dryRun(await this.prepareJob(request), { ...options, owner }) as Promise<D>,
    );
  }

  /** The same key and request give the same job, even after its uploads have expired. */
  async submit(request: JobRequest, options: AccountSubmitOptions = {}): Promise<JobView> {
    const { controller, uploadsFor } = this.deps;
    const { owner } = this;
    const { job, files } = this.resolve(request);
    for (const id of options.after ?? []) {
      if (!this.canSee(await controller.job(id))) throw new InputError(`after: there is no job "${id}"`);
    }
    await this.checkDiskQuota(options.key);
    if (!files.length) return controller.submit(job, { ...options, owner });
    const { key = randomUUID() } = options;
    const isRepeat = await this.isRepeat(options.key);
    const releases = [];
    try {
      for (const [input, list] of isRepeat ? [] : files) {
        releases.push(await uploadsFor(owner).hold(input, list, { owner, key, atS: Date.now() / 1000 }));
      }
      const submitted = await controller.submit(job, { ...options, owner, key });
      if (!isPipelineId(submitted.id)) return submitted;
      // A pipeline cannot be looked up by its key.
      const hold = { owner, key, id: submitted.id, atS: Date.now() / 1000 };
      for (const [input, list] of files) await uploadsFor(owner).hold(input, list, hold);
      for (const release of releases.splice(0)) await release();
      return submitted;
    } catch (error) {
      // After any other failure the job may yet have been stored.
      if (error instanceof InputError) for (const release of releases) await release();
      throw error;
    }
  }

  /** Throws an `UnknownJobError` if there is none. */
  async job(id: string): Promise<JobView> {
    const job = await this.deps.controller.job(id);
    if (job && this.canSee(job)) return job;
    throw new UnknownJobError(id);
  }

  async jobs(wanted: JobFilter = {}): Promise<JobView[]> {
    if (wanted.after !== undefined) await this.job(wanted.after);
    return this.deps.controller.jobs(this.restrict(wanted));
  }

  pipelines(wanted: { owner?: string; limit?: number } = {}): Promise<PipelineView[]> {
    return this.deps.controller.pipelines(this.restrict(wanted));
  }

  totals(wanted: JobFilter = {}): Promise<JobTotals> {
    return this.deps.controller.totals(this.restrict(wanted));
  }

  /** The request that a job or pipeline was made from. */
  async request(id: string): Promise<PastRequest> {
    const { controller, listings, uploadsFor } = this.deps;
    const { priority } = await this.job(id);
    return {
      ...(await recoverRequest(await controller.descriptor(id), listings.values(), uploadsFor(this.owner))),
      priority,
    };
  }

  async wait(id: string, options?: { signal?: AbortSignal }): Promise<JobView> {
    await this.job(id);
    return this.deps.controller.wait(id, options);
  }

  async cancel(id: string): Promise<JobView> {
    await this.job(id);
    return this.deps.controller.cancel(id);
  }

  async remove(id: string): Promise<void> {
    const { owner, key } = await this.job(id);
    await this.deps.controller.remove(id);
    if (key !== undefined) await this.deps.uploadsFor(owner).release(key);
  }

  usage(query: Parameters<Controller['usage']>[0] = {}): Promise<UsageReport> {
    return this.deps.controller.usage(this.restrict(query));
  }

  /** The caller's quotas. A disk quota counts their uploads as well as their jobs' files. */
  async quotas(): Promise<QuotaStatus[]> {
    const quotas = await this.deps.controller.quotas(this.owner);
    const uploadBytes = quotas.some(isDisk) ? await this.deps.uploadsFor(this.owner).bytes() : 0;
    return quotas.map((quota) => (isDisk(quota) ? { ...quota, used: quota.used + uploadBytes / GIB } : quota));
  }

  changes(query: Parameters<Controller['changes']>[0] = {}): ReturnType<Controller['changes']> {
    return this.deps.controller.changes(this.restrict(query));
  }

  async logs(id: string, options?: LogOptions): Promise<string> {
    await this.job(id);
    return this.deps.controller.logs(id, options);
  }

  /** Opens the whole log of one part and stream. Returns undefined while its attempt is open, since the backend still has it. */
  async logFile(id: string, log: Required<Omit<LogOptions, 'mostBytes'>>): Promise<OpenedOutput | undefined> {
    return openLog(await this.job(id), log);
  }

  async output(id: string, name: string): Promise<OpenedOutput> {
    const job = await this.job(id);
    const path = job.outputs.find((output) => output.name === name)?.path;
    // A pipeline's output is in the folder of one of its steps' jobs.
    const source = (job as Partial<PipelineView>).steps
      ?.flatMap(({ jobs }) => jobs)
      .find((step) => path?.includes(step.id));
    return openOutput(source ? { ...job, attempts: (await this.job(source.id)).attempts } : job, name);
  }

  get events$(): Observable<Event> {
    return this.deps.controller.events$.pipe(filter((event) => this.canSee(event)));
  }

  /** Adds the caller as the filter's owner, unless they are an operator. */
  restrict<F extends object>(wanted: F): F & { owner?: string } {
    return this.isOperator ? wanted : { ...wanted, owner: this.owner };
  }

  private async isRepeat(key: string | undefined): Promise<boolean> {
    return key !== undefined && (await this.deps.controller.jobs({ owner: this.owner, key })).length > 0;
  }

  /** A repeat of an earlier submission takes no space, so it passes. */
  private async checkDiskQuota(key: string | undefined): Promise<void> {
    const { used = 0, limit = Infinity } = (await this.quotas()).find(isDisk) ?? {};
    if (used < limit || (await this.isRepeat(key))) return;
    const figures = `${formatNumber(used)} GiB of your disk quota of ${formatNumber(limit)} GiB`;
    throw new DiskQuotaError(`your uploads and jobs' files take ${figures}; delete some ended jobs`);
  }

  private canSee(owned: { owner?: string } | undefined): boolean {
    return owned !== undefined && (this.isOperator || owned.owner === this.owner);
  }

  private async prepareJob(request: JobRequest): Promise<Job> {
    const { job, files } = this.resolve(request);
    for (const [input, list] of files) await this.deps.uploadsFor(this.owner).bundle(input, list);
    return job;
  }

  private resolve(request: JobRequest): { job: Job; files: [input: string, NamedUpload[]][] } {
    const { listings, uploadsFor } = this.deps;
    const name: unknown = request?.application;
    const listing = listings.get(name as string);
    if (!listing) {
      const wrong = typeof name === 'string' ? `the catalogue has no "${name}"` : 'must be the name of an application';
      throw new InputError({
        path: ['application'],
        message: wrong + didYouMean(typeof name === 'string' ? name : '', listings.keys()),
      });
    }
    const checked = listing.check(request, this.owner);
    const uploads = mapValues(checked.files, (files) => files.filter(isUpload));
    const inputs = mapValues(uploads, (files, input) => [
      ...(files.length ? [uploadsFor(this.owner).inputPath(input, files)] : []),
      ...checked.files[input]!.flatMap((file) =>
        isUpload(file) ? [] : typeof file === 'string' ? file : { ...file, into: `uploads/${input}` },
      ),
    ]);
    return {
      // The controller's methods take a pipeline too, but have no overload for the union.
      job: listing.jobFor(checked, inputs) as Job,
      files: Object.entries(uploads).filter(([, list]) => list.length),
    };
  }
}
