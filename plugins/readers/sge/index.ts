export { accountingReader, parseAccounting, startsAccounting } from './accounting.js';
export { parseQacct, qacctReader, startsQacct } from './qacct.js';
export * from './values.js';
