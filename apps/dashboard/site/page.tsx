import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatNumber, pluralize, type SitePlan, type SiteStatus } from '../../../core/index.js';
import type { Responses } from '../../http/responses.js';
import { hasStatus, post } from '../client.js';
import { formatDate } from '../format.js';
import { useResource } from '../hooks.js';
import { withQuery } from '../location.js';
import { Button, Empty, Heading, LoadStatus, Notice, Tiles } from '../ui/widgets.js';
import { Hosts } from './hosts.js';
import { PlanCard } from './plan.js';

export function SitePage(): VNode {
  const status = useResource<SiteStatus>('site');
  const site = status.data;
  const latest = useResource<Responses['LatestSitePlan']>(site && 'site/latest-plan');
  const [drainId, setDrainId] = useState<string>();
  const drain = useResource<SitePlan>(drainId && `site/plans/${drainId}`).data;
  if (hasStatus(status.error, 404)) {
    return (
      <>
        <Heading title="Site" />
        <Empty title="No site is watched">Add "site" to the config to see its hosts and plans here.</Empty>
      </>
    );
  }
  const planDrain = async (host: string): Promise<void> => {
    setDrainId((await post<SitePlan>(withQuery('site/plans', { drain: host }))).id);
    scrollTo(0, 0);
  };
  return (
    <>
      <Heading title={site?.name ?? 'Site'}>
        {site && <Button work={() => post('site/plans').then(latest.reload)}>Recommend now</Button>}
      </Heading>
      <LoadStatus of={status} />
      {site && (
        <>
          {status.error && <Notice>These figures are from {formatDate(site.atS)}.</Notice>}
          <Troubles site={site} />
          <Tiles
            tiles={[
              ['Hosts in use', `${formatNumber(site.hostsInUse)} of ${formatNumber(site.hosts.length)}`],
              ['VMs', formatNumber(site.vmCount)],
              ['Overloaded hosts', formatNumber(site.overloadedHosts)],
              [
                'Power',
                `${formatNumber(site.watts)} W`,
                site.savableWatts ? `${formatNumber(site.savableWatts)} W less with empty hosts off` : undefined,
              ],
            ]}
          />
          {drain && <PlanCard plan={drain} />}
          {latest.data && <PlanCard plan={latest.data.plan} />}
          <Hosts hosts={site.hosts} onDrain={planDrain} />
        </>
      )}
    </>
  );
}

const MAX_NAMED_HOSTS = 10;

function Troubles({ site: { hosts, monitors, alarms } }: { site: SiteStatus }): VNode {
  const silent = hosts.filter(({ state, vms }) => state === 'unavailable' && vms > 0);
  const names = silent.slice(0, MAX_NAMED_HOSTS).map(({ name, vms }) => `${name} (${pluralize(vms, 'VM')})`);
  if (silent.length > names.length) names.push(`and ${formatNumber(silent.length - names.length)} more`);
  return (
    <>
      {monitors.map(
        ({ name, error }) =>
          error && (
            <Notice tone="bad">
              The monitor "{name}" failed: {error}
            </Notice>
          ),
      )}
      {silent.length > 0 && <Notice tone="bad">Unavailable, with VMs that may be down: {names.join(', ')}.</Notice>}
      {alarms.map(({ host, metric, sinceS }) => (
        <Notice>
          Since {formatDate(sinceS)}, the {metric} use of {host} has not followed that of its VMs.
        </Notice>
      ))}
    </>
  );
}
