export { accountBackoff } from './account-backoff.js';
export { virtualClusters } from './backend.js';
export { PartDriver } from './driver.js';
export type { NodeGroup, NodeGroupStatus, NoNodes } from './node-group.js';
export { cloudSchema, nameList, optionalObject, optionalText, seconds, type CloudOptions } from './options.js';
export {
  checkSshRules,
  ThrottledError,
  type Instance,
  type Launch,
  type MachineType,
  type Provider,
} from './provider.js';
export { importPeer } from '../import-peer.js';
export { AttemptStateFiles } from './state-files.js';
