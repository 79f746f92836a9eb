export { childrenOf } from './links.js';
export { loadWorkflow } from './workflow-file.js';
