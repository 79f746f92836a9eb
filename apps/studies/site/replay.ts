import { basename } from 'node:path';
import { InputError, readInfrastructure } from '../../../descriptors/index.js';
import type { HostEntry, Infrastructure, PolicyChoice, Scenario } from '../../../descriptors/index.js';
import { openTrace, planetLabSite } from '../../../plugins/readers/index.js';
import type { RunDetails } from '../../../plugins/simulator/site/run.js';
import type { Totals } from '../../../plugins/simulator/site/totals.js';
import { loadPlugins } from '../runner/config.js';
import { simulate, type SimulateOptions } from './simulate.js';

export interface ReplayOptions extends Omit<SimulateOptions, 'runs' | 'policies'>, Partial<Omit<PolicyChoice, 'name'>> {
  /** Hosts × cores, such as `13x24`, or `4x32,8x16` for mixed hosts. Starts and migrations on them are instant. */
  hosts?: string;
  /** The power of those hosts, at evenly spaced loads from idle to full. */
  watts?: number[];
  /** A descriptor or its file, in place of `hosts`. A PlanetLab trace needs neither: it has CloudSim's site. */
  infrastructure?: string | Infrastructure;
  format?: string;
  /** Multiplies the rate of arrivals. */
  loadScale?: number;
}

export interface ReplayResult extends Totals, RunDetails {
  name: string;
  policy: string;
  warnings: string[];
}

/** Runs a trace through a site under one policy: `best-fit` and no migration, by default. */
export async function replay(trace: string, options: ReplayOptions = {}): Promise<ReplayResult> {
  const { placement = 'best-fit', migration, control, order, backfill, loadScale } = options;
  const plugins = [...(await loadPlugins(options.config)), ...(options.plugins ?? [])];
  const { format } = await openTrace(trace, options.format, { plugins });
  const scenario: Scenario = {
    infrastructure: await siteFor(format, options),
    workload: { traces: [{ file: trace, format: options.format, loadScale }] },
    policies: [{ placement, migration, control, order, backfill, options: options.options }],
  };
  const { outcomes, warnings } = await simulate(scenario, options);
  const { policy, totals, hosts, timeline, series } = outcomes[0]!;
  return { name: basename(trace), policy, ...totals, warnings, hosts, timeline, series };
}

async function siteFor(format: string, { hosts, watts, infrastructure }: ReplayOptions): Promise<Infrastructure> {
  if (infrastructure !== undefined && hosts !== undefined)
    throw new InputError('give hosts or an infrastructure, not both');
  if (watts && hosts === undefined) throw new InputError('the option watts needs the option hosts');
  if (infrastructure !== undefined)
    return typeof infrastructure === 'string' ? readInfrastructure(infrastructure) : infrastructure;
  const standard = format === 'planetlab' ? planetLabSite() : undefined;
  if (hosts !== undefined)
    return { packBy: standard?.packBy, hosts: parseHosts(hosts).map((host) => ({ ...host, watts })) };
  if (standard) return standard;
  throw new InputError(
    'say what to replay the trace on: hosts, such as --hosts 13x24 for 13 of 24 cores, or --infrastructure',
  );
}

function parseHosts(text: string): HostEntry[] {
  return text.split(/[,+]/).map((group, i, all) => {
    const [count, cores] = /^\s*(\d+)\s*[x×*]\s*(\d+)\s*$/i.exec(group)?.slice(1).map(Number) ?? [];
    if (count && cores) return { name: all.length > 1 ? `host${i + 1}` : 'host', count, cores };
    throw new InputError(`hosts must be hosts × cores, both above 0, such as 13x24 or 4x32,8x16, not "${text}"`);
  });
}
