export { reportOfOutcome, reportOfSpawned, type FolderState, type Outcome, type PartClaim } from './claims.js';
export { AttemptFolders } from './folders.js';
export { describeFailure, localHost, outputOf, scriptOutput, textOf } from './host.js';
export type { Bytes, Host, Result, RunOptions } from './host.js';
export { commandLine, quoted } from './shell.js';
export { sshHost, sshSchema, type SshOptions } from './ssh.js';
export { taskScript, wrapperScript, type Placing } from './wrapper.js';
export { batchBackend } from './batch/backend.js';
export {
  clusterOf,
  clusterSchema,
  finding,
  inFolder,
  siteOf,
  type Cluster,
  type ClusterOptions,
} from './batch/cluster.js';
export type { Scheduler, Sighting, Submission } from './batch/scheduler.js';
