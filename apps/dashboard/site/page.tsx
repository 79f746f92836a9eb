import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatNumber, pluralize, type SitePlan, type SiteStatus } from '../../../core/index.js';
import type { Responses } from '../../http/responses.js';
import { hasStatus, post } from '../client.js';
import { formatDate } from '../format.js';
import { useApi } from '../use-api.js';
import { withQuery } from '../location.js';
import { Button } from '../ui/controls.js';
import { Empty, Heading, Tiles } from '../ui/layout.js';
import { LoadStatus, Notice } from '../ui/status.js';
import { Hosts } from './hosts.js';
import { DrainPlan, PlanCard } from './plan.js';

export function SitePage(): VNode {
  const status = useApi<SiteStatus>('site');
  const site = status.data;
  const latest = useApi<Responses['LatestSitePlan']>(site && 'site/latest-plan');
  const [drainId, setDrainId] = useState<string>();
  const drain = useApi<SitePlan>(drainId && `site/plans/${drainId}`).data;
  if (hasStatus(status.error, 404)) {
    return (
      <>
        <Heading title="Site" />
        <Empty title="No site is watched">Add "site" to the config to see its hosts and plans here.</Empty>
      </>
    );
  }
  const planDrain = async (host: string): Promise<void> =>
    setDrainId((await post<SitePlan>(withQuery('site/plans', { drain: host }))).id);
  return (
    <>
      <Heading title={site?.name ?? 'Site'}>
        {site && <Button work={() => post('site/plans').then(latest.reload)}>Recommend now</Button>}
      </Heading>
      <LoadStatus of={status} />
      {site && (
        <>
          {status.error && <Notice>These figures are from {formatDate(site.atS)}.</Notice>}
          <SiteNotices site={site} />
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
          {drain && drain.id === drainId && (
            <DrainPlan key={drainId} plan={drain} onClose={() => setDrainId(undefined)} />
          )}
          {latest.data && <PlanCard plan={latest.data.plan} />}
          <Hosts hosts={site.hosts} onDrain={planDrain} />
        </>
      )}
    </>
  );
}

const MAX_NAMED_HOSTS = 10;

function SiteNotices({ site: { hosts, monitors, alarms } }: { site: SiteStatus }): VNode {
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
