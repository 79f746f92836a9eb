import { expect, test } from 'vitest';
import { formatInterval } from '../../core/format.js';

test.each([
  [6900, 7000, 8820, '115 to 147 min'],
  [6900, 7800, 8820, '1.92 to 2.45 h'],
  [0.0123, 60, 3600, '0.012 to 3,600 s'],
])('an interval from %d s through %d s to %d s has the unit of its median: %s', (p05, p50, p95, text) => {
  expect(formatInterval({ p05, p50, p95 })).toBe(text);
});
