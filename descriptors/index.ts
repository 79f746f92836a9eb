export { readDescriptor, type DescriptorKind } from './descriptor.js';
export { readBytes, readLines, unlessMissing, unreadable } from './file.js';
export { parseFormula, type Formula, type Value, type Values } from './formula.js';
export * from './import-rules.js';
export { locatedInJob, readJob } from './job-file.js';
export {
  COMMAND_NAMES,
  definitionsOf,
  OUTCOME_NAMES,
  parseJob,
  sharedDefinitions,
  valueProblem,
  type Definition,
} from './job-rules.js';
export { configurationSchema, jobFileKind, jobSchema, valueSchema } from './job.js';
export type { Application, Job, Layer, Parameter, Resource } from './job.js';
export { parseJson, type Parsed } from './json.js';
export { describeProblem, hint, InputError, located, messageOf } from './problem.js';
export type { Locate, Path, Place, Problem } from './problem.js';
export { shapeOf } from './shape.js';
export { fill, fillCommand, placeholdersIn, type Fillings } from './template.js';
export { problemsIn, validate } from './validation.js';
export { parseXml, type XmlNode } from './xml.js';
export { writeXsd } from './xsd.js';
export * from './site/index.js';
export * from './formats/index.js';
export {
  jobStreamKind,
  readJobStream,
  type JobStream,
  type SimulatedResource,
  type StreamedJobs,
} from './job-stream.js';
