export { amount, LATEST_S } from './fields.js';
export { parseInfrastructure, readInfrastructure } from './infrastructure-rules.js';
export { infrastructureKind, infrastructureSchema, namesOf } from './infrastructure.js';
export type { HostEntry, Infrastructure, NetworkEntry, VmEntry, VmShape } from './infrastructure.js';
export { loadScenario, type LoadedScenario, type Setup } from './scenario-file.js';
export { checkStudySize } from './scenario-limits.js';
export { GENERATORS, MAX_REPLICAS, MAX_RUNS, scenarioKind, scenarioSchema } from './scenario.js';
export type {
  DistributionEntry,
  Overheads,
  PolicyChoice,
  ProfileEntry,
  Scenario,
  Synthetic,
  Workload,
} from './scenario.js';
