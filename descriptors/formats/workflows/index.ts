export { childrenOf } from './links.js';
export { loadWorkflow } from './workflow-file.js';
export { rentalSchema, workflowKind, type Boot, type Rental, type Workflow, type WorkflowTask } from './workflow.js';
