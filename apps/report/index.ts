export { checkCsv, CsvFile, writeCsv, type Cells } from '../../plugins/sdk/csv-file.js';
export { writeOutput } from '../../plugins/sdk/output-file.js';
export { checkReport, renderReport, writeReport, type Report, type Section } from './page.js';
