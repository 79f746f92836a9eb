export { billedUnits, rent } from './billing.js';
export { Engine, Timer } from './engine.js';
export { forecast, type Forecast, type ForecastOptions, type ScheduledTask } from './forecast/forecast.js';
export { replay, type ReplayOptions, type ReplayResult } from './replay.js';
export { simulate, type Outcome, type SimulateOptions, type SimulationResult } from './simulate.js';
export type { Series } from './site/recording.js';
export type { HostRow, JobRow, ServiceRow } from './site/series.js';
export type { TimelinePoint } from './site/timeline.js';
export type { HostTotals, Totals } from './site/totals.js';
export type { StudyOptions } from './studies/threads.js';
export { summarise, type Summary } from './summary.js';
export { asSimulation, outcomeTable, siteReport } from './reports/site-report.js';
export { simulatedBackend, type Behaviour, type SimulatorOptions } from './jobs/backend.js';
export {
  loadWorkflow,
  type Infrastructure,
  type Scenario,
  type Synthetic,
  type Workflow,
} from '../../descriptors/index.js';
export { fit, type FitOptions, type SampleFit, type TraceFit, type TraceSummary } from './fit/fit.js';
export { writeSynthetic } from './fit/synthetic-file.js';
export { fitReport, fitTables } from './reports/fit-report.js';
export { forecastNotes, forecastReport, forecastTable } from './reports/forecast-report.js';
export { simulateOn, simulatePart, type SweepOptions } from './studies/sweep.js';
