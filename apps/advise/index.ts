export type { Advice, ApplicationAdvice } from './advice.js';
export { advise, type AdviseOptions } from './advise.js';
export { emitSettings, type SettingsFormat } from './emit.js';
export { adviceReport } from './report.js';
export { adviceTable, describeFormulas, describeNotes, describeSaving, nameShortener } from './summary.js';
