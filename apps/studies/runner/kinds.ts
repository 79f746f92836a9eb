import { forecastStudy } from '../forecast/forecast.js';
import { scenarioStudy } from '../site/simulate.js';
import type { StudyKind } from './study.js';

type AnyStudy = StudyKind<unknown, unknown>;

export const STUDY_KINDS = { scenario: scenarioStudy, forecast: forecastStudy } as unknown as Record<
  AnyStudy['name'],
  AnyStudy
>;
