/** How many units a rental of `seconds` is billed for. Each one begun counts in full. */
export function billedUnits(seconds: number, unitS: number): number {
  // A rental that ends on the boundary, give or take rounding, begins no new unit.
  return Math.max(1, Math.ceil(seconds / unitS - 1e-9));
}

/** What a rental costs: by whole units, or without `unitS` for just its length. */
export function rent(seconds: number, pricePerHour: number, unitS?: number): number {
  return (pricePerHour * (unitS ? billedUnits(seconds, unitS) * unitS : seconds)) / 3600;
}
