/** What attempts were allocated, times how long they ran. Attempts that were killed or failed count too. */
export interface Consumption {
  coreHours: number;
  gibHours: number;
  /** The GiB-hours of the same time at the memory that was requested or declared. */
  requestedGibHours: number;
  gpuHours: number;
  /** 0 on resources with no price. */
  cost: number;
}
