import { describeConfiguration, formatNumber } from '../../../core/index.js';
import type { Configuration } from '../../../core/index.js';

export const formatGib = (gib: number): string => `${formatNumber(gib)} GiB`;

/** A configuration's resource and size, for the column `where`. */
export const formatWhere = (configuration: Configuration): string =>
  describeConfiguration(configuration, ['nodes', 'vcpus', 'splits']);
