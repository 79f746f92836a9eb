import { scenarioStudy } from '../simulate.js';
import type { StudyKind } from './study.js';

type AnyStudy = StudyKind<unknown, unknown, unknown>;

export const STUDY_KINDS = { scenario: scenarioStudy } as unknown as Record<AnyStudy['name'], AnyStudy>;
