/// <reference types="node" preserve="true" />
// The names of `mapek`. docs/library.md lists each; `mapek/plugin` has the rest of what plugins use.

// The job loop
export { createController } from './wiring.js';
export { local } from './plugins/backends/local/index.js';
export type { LocalOptions } from './plugins/backends/local/index.js';
export { hasEnded } from './core/index.js';
export type {
  AttemptView,
  Candidate,
  Configuration,
  Controller,
  ControllerOptions,
  DryRun,
  DryRunOptions,
  Event,
  GivenConfiguration,
  Interval,
  JobFilter,
  JobStatus,
  JobView,
  Limits,
  LogOptions,
  Output,
  Plan,
  PlanOptions,
  Prediction,
  Rejection,
  RunRecord,
  SubmitOptions,
} from './core/index.js';

// Descriptors
export { parseJob, readJob } from './descriptors/index.js';
export type { Application, Job, Layer, Parameter, Resource, Value, Values } from './descriptors/index.js';

// Pipelines
export { isPipeline, parsePipeline, readPipeline } from './descriptors/index.js';
export type { Pipeline, Step } from './descriptors/index.js';
export type {
  PipelineDryRun,
  PipelineId,
  PipelinePlan,
  PipelineSubmitOptions,
  PipelineView,
  StepPlan,
  StepView,
} from './core/index.js';

// Errors
export { InputError } from './descriptors/index.js';
export type { Problem } from './descriptors/index.js';
export { DiskQuotaError, InfeasibleError, KeyConflictError, PluginError, UnknownJobError } from './core/index.js';
export { KnowledgeError } from './core/index.js';

// Usage and quotas
export type { JobChange, JobTotals, Quota, QuotaStatus, SpendingCap, UsageReport } from './core/index.js';

// Plugins
export {
  configurationsOf,
  exactly,
  logNormal,
  NoCapacityError,
  QuotaError,
  RefusedError,
  sigmoidUtility,
  weightedUtility,
} from './core/index.js';
export type {
  Analyzer,
  AnalyzerContext,
  Backend,
  Capacity,
  Claim,
  Clock,
  Distribution,
  Estimate,
  Launcher,
  Model,
  Monitor,
  ObjectStore,
  Order,
  Planner,
  Plugin,
  PluginFactory,
  Predictor,
  Reader,
  Space,
  Utility,
  Verdict,
  Workspace,
} from './core/index.js';

// The knowledge base
export { openKnowledge } from './knowledge/index.js';
export { LeaseLostError } from './core/index.js';
export type { Documents, History, JobStore, Knowledge, Run, StoredRun } from './core/index.js';

// History
export { exportHistory, forgetHistory, importHistory } from './apps/history/index.js';
export type { ExportOptions, ForgetOptions, ImportOptions, ImportReport } from './apps/history/index.js';
export type { ImportRules } from './descriptors/index.js';
export { backtest, backtestReport } from './apps/studies/backtest/index.js';
export type { Backtest, BacktestOptions, BacktestPrediction } from './apps/studies/backtest/index.js';

// Advice
export { adviceReport, advise, emitSettings } from './apps/advise/index.js';
export type { Advice, AdviseOptions, ApplicationAdvice } from './apps/advise/index.js';

// Rehearsals
export { rehearse } from './apps/studies/rehearsal/index.js';
export type { Rehearsal, RehearsalOptions } from './apps/studies/rehearsal/index.js';
export { readJobStream } from './descriptors/index.js';
export type { JobStream } from './descriptors/index.js';

// The catalogue
export { BusyError, openCatalogue, TooLargeError, UnknownOutputError } from './apps/catalogue/index.js';
export type { Account, Caller, Catalogue, CatalogueOptions, Entry, JobRequest, Offer } from './apps/catalogue/index.js';

// The data-centre loop
export { createSiteController } from './wiring.js';
export { parseInfrastructure, readInfrastructure } from './descriptors/index.js';
export type { Infrastructure, PolicyChoice } from './descriptors/index.js';
export type {
  Inventory,
  PowerSwitch,
  SiteController,
  SiteControllerOptions,
  SiteDriver,
  SiteMonitor,
  SitePlan,
  SiteStatus,
} from './core/index.js';

// Policies
export type {
  Control,
  Host,
  Migration,
  Objective,
  Placement,
  QueueOrder,
  SiteDraft,
  SiteView,
  Vm,
} from './core/index.js';
