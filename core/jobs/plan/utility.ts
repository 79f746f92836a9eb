import type { Configuration } from '../../knowledge/configuration.js';

/** What one run comes to. */
export interface Outcome {
  /** From submission to result: wait, boot, transfer and runtime. */
  timeS: number;
  runtimeS: number;
  waitS: number;
  /** In the resources' currency, or in core-hours where none has a price. */
  cost: number;
  energyKwh: number;
}

/** What a stakeholder wants. A job names one in its `utility`. */
export interface Utility {
  name: string;
  /** What it cannot do without. A resource that lacks its price or its watts is then an error. */
  needs?: readonly ('cost' | 'energyKwh')[];
  /** Lower is better. Candidates are ranked by its mean over the predicted runtime. */
  loss(outcome: Outcome, configuration: Configuration): number;
}
