export { CsvFile, writeCsv, type Cells } from './csv.js';
export { writeOutput } from './output.js';
export { renderReport, type Report, type Section } from './page.js';
