export { simulatedSite, type SimulatedSite, type SimulatedSiteOptions } from './simulated.js';
