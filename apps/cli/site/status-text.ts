import {
  pluralize,
  formatDuration,
  formatNumber,
  formatPercent,
  type Alarm,
  type HostStatus,
  type SiteStatus,
} from '../../../core/index.js';
import { printable, table, timestamp } from '../text.js';

const outOf = (part: number, whole?: number): string => `${formatNumber(part)} of ${whole ? formatNumber(whole) : '?'}`;

const isMeasured = ({ watts, measuredWatts }: HostStatus): boolean => watts === measuredWatts;

export function describeAlarm({ host, metric, sinceS, correlation }: Alarm): string {
  const name = metric === 'cpu' ? 'CPU' : metric;
  return `the ${name} of ${host} has not followed its VMs since ${timestamp(sinceS)} (correlation ${correlation.toFixed(2)})`;
}

export function describeStatus(status: SiteStatus): string {
  const { name, hosts, vms, vmCount, hostsInUse, overloadedHosts, watts, savableWatts, alarms, monitors } = status;
  const hasMemory = hosts.some((host) => host.usedMemoryGib !== undefined);
  const headline =
    `${name === undefined ? '' : `${name}: `}${pluralize(vmCount, 'VM')} on ${outOf(hostsInUse, hosts.length)} hosts, ` +
    `${overloadedHosts} overloaded, ${hosts.every((host) => host.state === 'off' || isMeasured(host)) ? '' : 'about '}${formatNumber(watts)} W` +
    (savableWatts >= 1 ? `, of which switching off the empty hosts would save ${formatNumber(savableWatts)}` : '');
  const hostRows = hosts.map((host) => [
    host.name,
    host.state,
    `${host.vms}`,
    outOf(host.reservedCores, host.cores),
    outOf(host.reservedMemoryGib, host.memoryGib),
    ...(hasMemory ? [host.usedMemoryGib === undefined ? '-' : formatNumber(host.usedMemoryGib)] : []),
    formatPercent(host.load),
    formatPercent(host.vmLoad),
    formatNumber(host.watts) + (isMeasured(host) ? ' (measured)' : ''),
  ]);
  const vmRows = vms?.map((vm) => [
    vm.name,
    vm.host ?? '(waiting)',
    vm.kind ?? '-',
    formatNumber(vm.cores),
    formatNumber(vm.memoryGib),
    formatPercent(vm.load),
    vm.ageS === undefined ? '-' : formatDuration(Math.round(vm.ageS)),
  ]);
  const remarks = [
    ...hosts.flatMap(({ name, note }) => (note ? `${name} is unavailable: ${note}` : [])),
    ...alarms.map((alarm) => `Alarm: ${describeAlarm(alarm)}`),
    ...monitors.flatMap(({ name, error }) => (error ? `Trouble with ${name}: ${error}` : [])),
  ];
  return [
    printable(headline),
    table(
      ['host', 'state', 'VMs', 'cores', 'GiB', ...(hasMemory ? ['GiB used'] : []), 'load', "VMs' load", 'W'],
      hostRows,
    ),
    vmRows && table(['VM', 'host', 'kind', 'cores', 'GiB', 'load', 'age'], vmRows),
    remarks.map(printable).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
