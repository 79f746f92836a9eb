const MIN_SAMPLES = 5;

/** Whether memory that is sampled every `intervalS` may well have missed the peak of so short a run. */
export const isUndersampled = (runtimeS: number, intervalS: number): boolean => runtimeS < MIN_SAMPLES * intervalS;
