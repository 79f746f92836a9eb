import type { Host } from './machines.js';
import type { SiteView } from './view.js';

const idleCostWatts = (host: Host): number => host.wattsAt(0) - host.offWatts;

/** The hosts to switch so that `count` empty ones are on. It prefers hosts that are on, then those that idle cheaply. */
export function spareHostChanges(site: SiteView, count: number): { on: Host[]; off: Host[] } {
  const empty = site.hosts
    .filter((host) => host.isEmpty && host.state !== 'failed')
    .sort((a, b) => Number(a.state === 'off') - Number(b.state === 'off') || idleCostWatts(a) - idleCostWatts(b));
  return {
    on: empty.slice(0, count).filter(({ state }) => state === 'off'),
    off: empty.slice(count).filter(({ state }) => state === 'on'),
  };
}
