export { backendSuite } from './backend-suite.js';
export { BackendHarness, type BackendSuiteOptions } from './backend-harness.js';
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
export type { StoreSuiteOptions } from './store-harness.js';
