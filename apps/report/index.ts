export { CsvFile, writeCsv, type Cells } from '../../plugins/sdk/csv-file.js';
export { writeOutput } from '../../plugins/sdk/output-file.js';
export { renderReport, type Report, type Section } from './page.js';
