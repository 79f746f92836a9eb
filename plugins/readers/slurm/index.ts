export { parseSacct, sacctReader, startsSacct, type SacctOptions } from './sacct.js';
export * from './values.js';
