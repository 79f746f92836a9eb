export { readDescriptor } from './descriptor.js';
export {
  readBytes,
  readLineBlocks,
  readLines,
  readText,
  unlessMissing,
  unreadable,
  type Decoding,
} from './syntax/file.js';
export { parseFormula, type Formula, type Value, type Values } from './syntax/formula.js';
export * from './import-rules.js';
export { hasOddSegment, isObjectUrl, splitObjectUrl } from './job/object-url.js';
export { locatedInJob, readJob } from './job/job-file.js';
export {
  COMMAND_NAMES,
  definitionsOf,
  OUTCOME_NAMES,
  outputReferences,
  parseJob,
  sharedDefinitions,
  valueProblem,
} from './job/job-rules.js';
export { configurationSchema, jobFileKind, jobSchema, valueSchema } from './job/job.js';
export type { Application, Job, Layer, OutputReference, Parameter, Resource } from './job/job.js';
export { parseJson, type Parsed } from './syntax/json.js';
export { describeProblem, didYouMean, InputError, errorMessage } from './problem.js';
export type { Path, Place, Problem } from './problem.js';
export { shapeOf } from './syntax/shape.js';
export { fill, fillCommand, placeholdersIn, type TemplateValues } from './syntax/template.js';
export { callable, problemsIn, validate } from './validation.js';
export { parseXml, type XmlNode } from './syntax/xml.js';
export { mapXml } from './syntax/xml-mapping.js';
export { writeXsd } from './syntax/xsd.js';
export * from './site/index.js';
export { quoted } from './syntax/quoted.js';
export * from './workflow.js';
export {
  jobStreamKind,
  readJobStream,
  type JobStream,
  type SimulatedResource,
  type StreamedJobs,
} from './job/job-stream.js';
export * from './pipeline/pipeline.js';
export * from './pipeline/pipeline-file.js';
export * from './pipeline/pipeline-rules.js';
