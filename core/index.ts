// The core's exports to the other layers. `index.ts` and `plugins/sdk/index.ts` pick the public names.
export { wallClock, type Clock } from './clock.js';
export { backoff, batched, TimeSlice, withTimeout } from './concurrency.js';
export { loadPlugins } from './container.js';
export type * from './events.js';
export * from './format.js';
export type { CommonOptions } from './options.js';
export { PluginError } from './plugin-error.js';
export type * from './plugin.js';
export type * from './readers.js';
export { createRegistry } from './registry.js';
export * from './distributions.js';
export * from './random.js';
export * from './statistics.js';
export * from './tokens.js';

export type * from './knowledge/claim.js';
export * from './knowledge/configuration.js';
export * from './knowledge/history.js';
export * from './knowledge/job-state.js';
export * from './knowledge/job-store.js';
export * from './knowledge/knowledge.js';
export * from './knowledge/order.js';
export * from './knowledge/run.js';
export * from './knowledge/usage.js';

export type * from './jobs/api.js';
export * from './jobs/cost.js';
export { SchedulingCycle } from './jobs/cycle.js';
export { finding } from './jobs/doctor.js';
export { DiskQuotaError, KeyConflictError, UnknownJobError } from './jobs/errors.js';
export { checkOptions, inChainOrder, type ControllerOptions } from './jobs/options.js';
export { diskQuotaRule, type QuotaStatus } from './jobs/quotas.js';
export { JobRemover } from './jobs/retention.js';

export { coresClaimName, memoryClaimName, MonitorPhase } from './jobs/monitor/monitor-phase.js';
export type * from './jobs/monitor/monitor.js';

export type * from './jobs/analyze/analyzer.js';
export { InfeasibleError, type Rejection } from './jobs/analyze/rejections.js';
export { buildGrid, configurationsOf, type Grid } from './jobs/analyze/grid.js';
export type { GivenConfiguration } from './jobs/analyze/pinned-configuration.js';
export { runProblems } from './jobs/analyze/rules.js';
export type { Axis, Bounds, Branch, Space } from './jobs/analyze/space.js';

export { quotaClaimPrefix, type Quota, type SpendingCap } from './jobs/plan/caps.js';
export * from './jobs/plan/limits.js';
export { OrderBuilder, type Launcher } from './jobs/plan/order-builder.js';
export { PlanPhase } from './jobs/plan/plan-phase.js';
export type * from './jobs/plan/plan.js';
export type * from './jobs/plan/planner.js';
export { sigmoidUtility, weightedUtility, type RunOutcome, type Utility, type Weights } from './jobs/plan/utility.js';

export { advance } from './jobs/execute/advance.js';
export * from './jobs/execute/backend.js';
export { Executor } from './jobs/execute/executor.js';
export type * from './jobs/execute/job-event.js';
export { type AttemptView, type JobView, type SubmittedJob } from './jobs/execute/job-view.js';
export type { LogOptions } from './jobs/execute/logs.js';
export { Reservations } from './jobs/execute/reservations.js';
export type * from './jobs/execute/object-store.js';
export * from './jobs/execute/workspace.js';

export { ModelCache, stackedModel } from './jobs/learn/model-cache.js';
export type * from './jobs/learn/model.js';

export { DryRunner, type Simulator } from './jobs/dry-run/dry-runner.js';
export { noFiles } from './jobs/dry-run/no-files.js';
export type * from './jobs/dry-run/result.js';

export { PipelineController } from './jobs/pipeline/controller.js';
export { jobLookup } from './jobs/pipeline/lookup.js';
export { PipelineStore } from './jobs/pipeline/pipeline-store.js';
export * from './jobs/pipeline/results.js';

export * from './site/index.js';
export * from './site/model/index.js';
