export type * from './controller.js';
export type * from './driver.js';
export { SiteLoop } from './loop.js';
export { siteSettingsOf, type SiteControllerOptions, type SiteOptions } from './options.js';
export type * from './plan.js';
export { inventoryOf, multiplied } from './snapshot.js';
export type * from './status.js';
