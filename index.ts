export { createController, createSiteController } from './wiring.js';
export { readJobStream, type JobStream } from './descriptors/index.js';
export { rehearse, type Rehearsal, type RehearsalOptions } from './apps/studies/rehearsal/index.js';
export { local, type LocalOptions } from './plugins/backends/local/index.js';
export { KnowledgeError, openKnowledge } from './knowledge/index.js';
export { InputError, parseJob, readJob } from './descriptors/index.js';
export type { Application, Job, Layer, Parameter, Problem, Resource, Value, Values } from './descriptors/index.js';
export {
  DiskQuotaError,
  InfeasibleError,
  PluginError,
  KeyConflictError,
  LeaseLostError,
  NoCapacityError,
  QuotaError,
  RefusedError,
  UnknownJobError,
} from './core/index.js';
export { configurationsOf, exactly, hasEnded, logNormal, sigmoidUtility, weightedUtility } from './core/index.js';
export type * from './core/index.js';
export { adviceReport, advise, emitSettings } from './apps/advise/index.js';
export type { Advice, AdviseOptions, ApplicationAdvice } from './apps/advise/index.js';
export { exportHistory, forgetHistory, importHistory } from './apps/history/index.js';
export type { ExportOptions, ForgetOptions, ImportFormat, ImportOptions, ImportReport } from './apps/history/index.js';
export type { ImportRules } from './descriptors/index.js';
export { backtest, backtestReport } from './apps/studies/backtest/index.js';
export type {
  ApplicationScore,
  Backtest,
  BacktestOptions,
  BacktestPrediction,
  Score,
} from './apps/studies/backtest/index.js';
export { openCatalogue, TooLargeError, UnknownOutputError } from './apps/catalogue/index.js';
export type { Account, Caller, Catalogue, CatalogueOptions, Entry, JobRequest, Offer } from './apps/catalogue/index.js';
export {
  parseInfrastructure,
  readInfrastructure,
  type Infrastructure,
  type PolicyChoice,
} from './descriptors/index.js';
