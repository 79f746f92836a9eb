import type { VNode } from 'preact';
import { formatNumber, formatPercent, pluralize, type HostStatus } from '../../../core/index.js';
import { useTruncated } from '../ui/table.js';
import { Button } from '../ui/controls.js';
import { Card } from '../ui/layout.js';
import { Badge, Gauge } from '../ui/status.js';

type OnDrain = (host: string) => Promise<void>;

/** From this many hosts on, those that need attention come first. */
const MIN_SORTED_HOSTS = 50;

const urgency = ({ state, load }: HostStatus): number => (state === 'unavailable' ? 1000 : load);

export function Hosts({ hosts, onDrain }: { hosts: HostStatus[]; onDrain: OnDrain }): VNode {
  const isSorted = hosts.length >= MIN_SORTED_HOSTS;
  const [shown, note] = useTruncated(isSorted ? hosts.toSorted((a, b) => urgency(b) - urgency(a)) : hosts);
  return (
    <Card title={isSorted ? 'Hosts, the unavailable and the busiest first' : 'Hosts'}>
      <small>Load is the share of the CPU in use. Cores and memory are the shares that VMs have reserved.</small>
      <ul class="hosts">
        {shown.map((host) => (
          <Host key={host.name} host={host} onDrain={onDrain} />
        ))}
      </ul>
      {note}
    </Card>
  );
}

function Host({ host, onDrain }: { host: HostStatus; onDrain: OnDrain }): VNode {
  const { name, state, note, vms, load, cores, reservedCores, memoryGib, reservedMemoryGib, watts } = host;
  const gauge = (title: string, share: number, tone: 'bad' | 'busy' | ''): VNode => (
    <div class="gauge">
      <span>{title}</span>
      <Gauge share={share} tone={tone} />
      <span>{formatPercent(share)}</span>
    </div>
  );
  return (
    <li>
      <div class="row">
        <strong>{name}</strong>
        <Badge text={load > 1 && state !== 'unavailable' ? 'overloaded' : state} />
      </div>
      {gauge('Load', load, load > 1 ? 'bad' : '')}
      {gauge('Cores', reservedCores / cores, 'busy')}
      {memoryGib ? gauge('Memory', reservedMemoryGib / memoryGib, 'busy') : null}
      <div class="row">
        <small>
          {pluralize(vms, 'VM')}, {formatNumber(watts)} W
        </small>
        {vms > 0 && (
          <Button label={`Plan to drain ${name}`} work={() => onDrain(name)}>
            Drain…
          </Button>
        )}
      </div>
      {note && <small>{note}</small>}
    </li>
  );
}
