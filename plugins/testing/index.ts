export { backendSuite } from './backend-suite.js';
export { BackendTrial, type BackendSuiteOptions } from './backend-trial.js';
