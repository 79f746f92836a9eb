import { describeConfiguration, formatNumber } from '../../core/index.js';
import type { Configuration } from '../../core/index.js';

export const optional = (value: number | undefined, format = formatNumber): string | undefined =>
  value === undefined ? undefined : format(value);

export const costTitle = (unit: string): string => (unit === 'price' ? 'Cost' : 'Core-hours');

export const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

const DATE = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' } as const;
const [withoutYear, withYear] = [DATE, { ...DATE, year: 'numeric' as const }].map(
  (parts) => new Intl.DateTimeFormat(undefined, parts),
);

/** Leaves out the year only if it is this one. */
export function formatDate(atS: number): string {
  const date = new Date(atS * 1000);
  return (date.getFullYear() === new Date().getFullYear() ? withoutYear : withYear)!.format(date);
}

export function formatBytes(bytes: number): string {
  const step = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${formatNumber(bytes / 1024 ** step)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][step]}`;
}

export const formatGib = (gib: number): string => formatBytes(gib * 2 ** 30);

/** A peak that was sampled too rarely may have been higher. */
export const formatPeak = (gib: number | undefined, isLowerBound?: boolean): string | undefined =>
  optional(gib, (peak) => `${isLowerBound ? 'at least ' : ''}${formatGib(peak)}`);

export const SIZE_PARAMETERS = ['nodes', 'vcpus', 'gpus', 'splits'];

/** The resource and size, where the plan's `tunable` parameters are not known. */
export function formatPlacement(configuration: Configuration): string {
  return describeConfiguration(
    configuration,
    SIZE_PARAMETERS.filter((name) => configuration.parameters[name] !== 1),
  );
}
