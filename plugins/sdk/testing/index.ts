export { backendSuite } from './backend-suite.js';
export { BackendTrial, type BackendSuiteOptions } from './backend-trial.js';
export { SimulatedClock } from './clock.js';
export {
  fakeBackend,
  type FakeAttempt,
  type FakeBackend,
  type FakeBackendOptions,
  type Script,
} from './fake-backend.js';
export { Faults, type Fault } from './faults.js';
export { storeSuite } from './store-suite.js';
export type { StoreSuiteOptions } from './store-trial.js';
