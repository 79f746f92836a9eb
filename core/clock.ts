/** The source of time, in seconds since 1970 or since a simulation began. */
export interface Clock {
  nowS(): number;
}

export const wallClock: Clock = { nowS: () => Date.now() / 1000 };
