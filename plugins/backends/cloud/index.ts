export { virtualClusters, type CloudOptions } from './backend.js';
export { PartDriver } from './driver.js';
export type { Berth, Sighting } from './sighting.js';
export { Journal } from './journal.js';
export { batched, sharedPace } from './pacing.js';
export { ThrottledError, type Instance, type Launch, type MachineType, type Provider } from './provider.js';
export { names, peer, siteOf, siteOfOrder } from './site.js';
