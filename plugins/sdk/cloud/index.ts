export { virtualClusters } from './backend.js';
export { cloudSchema, optionalObject, optionalText, seconds, type CloudOptions } from './options.js';
export { PartDriver } from './driver.js';
export type { Berth, Sighting } from './sighting.js';
export { Journal } from './journal.js';
export { sharedPace } from './pacing.js';
export { ThrottledError, type Instance, type Launch, type MachineType, type Provider } from './provider.js';
export { names, peer, siteOf, siteOfOrder } from './site.js';
