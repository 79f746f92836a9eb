export { changed, multiplied } from 'mapek/plugin';
export { libvirt, type LibvirtOptions } from './libvirt/driver.js';
export { nova, type NovaOptions } from './nova/driver.js';
export { powerCommands, type PowerCommandOptions } from './power.js';
export { prometheus, type PrometheusOptions } from './prometheus.js';
export { simulatedSite, type SimulatedSite, type SimulatedSiteOptions } from './simulated.js';
