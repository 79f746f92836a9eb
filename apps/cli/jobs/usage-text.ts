import { formatNumber, formatPercent } from '../../../core/index.js';
import type { QuotaStatus, UsageReport, UsageGroup, UsageRow } from '../../../core/index.js';
import { table, timestamp } from '../text.js';

const TITLES = {
  attempts: 'attempts',
  coreHours: 'core-hours',
  gibHours: 'GiB-hours',
  savedGibHours: 'GiB-hours saved',
  gpuHours: 'GPU-hours',
  cost: 'cost',
};
const UNITS = { coreHours: ' core-hours', cost: '', diskGib: ' GiB of disk' };

export function describeUsage(usage: UsageReport & { quotas: QuotaStatus[] }, by: readonly UsageGroup[]): string {
  const { attempts, groups, savedGibHours, requestedGibHours, quotas } = usage;
  const columns = (Object.keys(TITLES) as (keyof typeof TITLES)[]).filter((key) => usage[key]);
  const cells = (row: UsageRow): string[] => columns.map((key) => formatNumber(row[key]));
  const rows = groups.map((row) => [...by.map((group) => row[group] || '-'), ...cells(row)]);
  if (rows.length !== 1) rows.push([...by.map((_, i) => (i ? '' : 'total')), ...cells(usage)]);
  const saving = `Learnt limits saved ${formatPercent(savedGibHours / requestedGibHours)} of the requested memory, net of the attempts that they killed.`;
  return [
    attempts ? table([...by, ...columns.map((key) => TITLES[key])], rows) : 'Nothing was used.',
    savedGibHours && requestedGibHours ? saving : '',
    quotas.map(describeQuota).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function describeQuota({ measure, limit, used, reserved, days, resource, freesAtS }: QuotaStatus): string {
  const scope = `${resource ? ` on ${resource}` : ''}${days ? ` in ${formatNumber(days)} days` : ''}`;
  const rest = `${reserved ? `, and ${formatNumber(reserved)} reserved` : ''}${freesAtS ? `; more frees up at ${timestamp(freesAtS)}` : ''}`;
  return `Quota: ${formatNumber(used)} of ${formatNumber(limit)}${UNITS[measure]}${scope} used${rest}.`;
}
