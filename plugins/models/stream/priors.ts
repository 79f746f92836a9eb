/** The priors for one quantity. Slopes and spreads are in natural logarithms. */
export interface Priors {
  /** The parameter that holds the request for this quantity. */
  request: string;
  /** How many of the latest runs are kept. */
  window: number;
  /** The slope on the input's size; without an input, on the request; and the standard deviation of either. */
  inputSlope: number;
  requestSlope: number;
  slopeSd: number;
  /** The scatter between runs with inputs of one size, and between runs that have only a request in common. */
  scatter: number;
  requestScatter: number;
  /** The share of its request that a job uses, where no input says more. */
  requestShare: number;
  minBandwidth: number;
  /** The share of the mean forecast error that is added to each kernel's bandwidth. */
  errorShare: number;
  /** The initial exponent of the power law by which a run's weight falls with its age. */
  ageDecay: number;
  /** A run's weight grows as this power of its runtime, because a burst's short runs are the first to end. */
  lengthBias: number;
}

export const RUNTIME: Priors = {
  request: 'requestedTimeS',
  window: 128,
  inputSlope: 1,
  requestSlope: 0.6,
  slopeSd: 0.35,
  scatter: 0.18,
  requestScatter: 1,
  requestShare: 0.05,
  minBandwidth: 0.003,
  errorShare: 0.45,
  ageDecay: 0.5,
  lengthBias: 0.1,
};

export const MEMORY: Priors = {
  request: 'requestedMemoryGib',
  window: 64,
  inputSlope: 0.25,
  requestSlope: 0.6,
  slopeSd: 0.2,
  scatter: 0.02,
  requestScatter: 0.2,
  requestShare: 0.3,
  minBandwidth: 0.002,
  errorShare: 0,
  ageDecay: 0.1,
  lengthBias: 0.7,
};
