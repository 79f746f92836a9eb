import type {
  ApplicationSummary,
  Candidate,
  ChangePage,
  Configuration,
  DryRun,
  Interval,
  JobTotals,
  PipelineDryRun,
  PipelinePlan,
  Plan,
  QuotaStatus,
  SitePlan,
  SiteStatus,
  StoredRun,
  UsageReport,
} from '../../core/index.js';
import type { Advice } from '../advise/index.js';
import type { Caller, Offer, PastRequest, Upload } from '../catalogue/index.js';
import type { ApplicationScore } from '../studies/backtest/index.js';
import type { ErrorBody } from './errors.js';
import type { JobDetail, JobSummary } from './views.js';

interface Paged {
  /** Pass it as `after` for the next page. Missing on the last page. */
  next?: string;
}

/**
 * The API's JSON responses and their shared parts, by their names in the OpenAPI document.
 * `npm run schemas` generates responses.schema.json from these types.
 */
export interface Responses {
  Accuracy: ApplicationScore;
  Advice: { advice?: Advice };
  Application: Offer;
  Applications: { applications: readonly Offer[] };
  Caller: Required<Caller>;
  Candidate: Candidate;
  Changes: ChangePage;
  Configuration: Configuration;
  DryRun: DryRun;
  DryRunResult: DryRun | PipelineDryRun;
  Error: ErrorBody;
  Health: { status: 'ok' };
  Interval: Interval;
  Job: JobDetail;
  Jobs: Paged & { jobs: JobSummary[] };
  JobSummary: JobSummary;
  JobTotals: JobTotals;
  LatestSitePlan: { plan?: SitePlan };
  PastRequest: PastRequest;
  PipelinePlan: PipelinePlan;
  Pipelines: { pipelines: JobSummary[] };
  Plan: Plan;
  PlanResult: Plan | PipelinePlan;
  Quotas: { quotas: QuotaStatus[] };
  /** The numbers deleted. A pipeline that is deleted by its id counts as one job. */
  Removal: { jobs: number; runs: number };
  Run: StoredRun;
  RunCounts: { applications: ApplicationSummary[] };
  Runs: Paged & { runs: StoredRun[] };
  Site: SiteStatus;
  SitePlan: SitePlan;
  SitePlans: { plans: SitePlan[] };
  Upload: Upload;
  Usage: UsageReport;
}
