export { amount, LATEST_S } from './fields.js';
export { parseInfrastructure, readInfrastructure } from './infrastructure-rules.js';
export { infrastructureKind, infrastructureSchema, namesOf } from './infrastructure.js';
export type { HostEntry, Infrastructure, NetworkEntry, VmEntry, VmShape } from './infrastructure.js';
export { loadScenario, type LoadedScenario, type Setup } from './scenario-file.js';
export { GENERATORS, MAX_RUNS, scenarioKind, scenarioSchema, TRACE_FORMATS, type TraceFormat } from './scenario.js';
export type {
  DistributionEntry,
  PolicyChoice,
  ProfileEntry,
  Scenario,
  SiteSettings,
  Synthetic,
  Workload,
} from './scenario.js';
