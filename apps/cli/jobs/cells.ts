import { describeConfiguration, formatDuration, formatNumber } from '../../../core/index.js';
import type { Configuration, Interval } from '../../../core/index.js';

export const formatInterval = ({ p05, p95 }: Interval): string => `${formatDuration(p05)} to ${formatDuration(p95)}`;

export const formatGib = (gib: number): string => `${formatNumber(gib)} GiB`;

/** A configuration's resource and size, for the column `where`. */
export const formatWhere = (configuration: Configuration): string =>
  describeConfiguration(configuration, ['nodes', 'vcpus', 'splits']);
