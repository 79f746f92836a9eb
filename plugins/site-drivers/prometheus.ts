import { z } from 'zod';
import { callable, errorMessage, type HostReading, type SiteMonitor, type Usage } from 'mapek/plugin';
import { parseOptions, seconds, text } from './checks.js';

type Labels = Record<string, string>;
type Sample = { metric: Labels; value: [atS: number, value: string] };

const query = text.optional();
const vmUsageQueries = { load: query, usedMemoryGib: query, diskBytesPerS: query, networkBytesPerS: query };
const hostUsageQueries = { ...vmUsageQueries, watts: query };

const schema = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: 'must be an http or https address' })
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'cannot hold a user name or password; give them in headers'),
  /** The job that scrapes the node exporters. */
  job: text.default('node'),
  /** A host's name from a series' labels. By default the label `host`, or else `instance` without its port. */
  hostName: callable<(labels: Labels) => string>().optional(),
  /** The averaging window of rates. It must span two scrapes. */
  windowS: z.int().min(1).default(300),
  /** Replace the default queries, which read the node exporter. */
  hostQueries: z.strictObject(hostUsageQueries).optional(),
  /** For a driver that does not measure its VMs. `label` holds a VM's name or id. */
  vmQueries: z.strictObject({ label: text, ...vmUsageQueries }).optional(),
  /** Such as `authorization`. */
  headers: z.record(z.string().regex(/^[\w-]+$/), z.stringFormat('one line of ASCII', /^[ -~]*$/)).optional(),
  timeoutS: seconds.default(20),
});

export type PrometheusOptions = z.input<typeof schema>;

/** Monitors hosts through a Prometheus server that scrapes their node exporters. */
export function prometheus(options: PrometheusOptions): SiteMonitor {
  const settings = parseOptions('prometheus', schema, options);
  const { job, hostName = defaultName, vmQueries } = settings;
  const { up, cores, memoryBytes, ...usage } = { ...nodeQueries(job, settings.windowS), ...settings.hostQueries };
  const known = new Set<string>();

  async function readValues(
    query: string | undefined,
    nameOf: (labels: Labels) => string,
  ): Promise<Map<string, number>> {
    const samples = query === undefined ? [] : await runQuery(query, settings);
    const pairs = samples.map(({ metric, value }) => [nameOf(metric), Number(value[1])] as const);
    return new Map(pairs.filter(([, value]) => Number.isFinite(value)));
  }

  async function readUsage(queries: Partial<Labels>, nameOf: (labels: Labels) => string): Promise<Map<string, Usage>> {
    const byName = new Map<string, Usage>();
    const fill = async (key: keyof Usage): Promise<void> => {
      for (const [name, value] of await readValues(queries[key], nameOf)) {
        byName.set(name, { ...byName.get(name), [key]: Math.max(0, value) });
      }
    };
    await Promise.all((Object.keys(hostUsageQueries) as (keyof Usage)[]).map(fill));
    return byName;
  }

  return {
    name: 'prometheus',
    async read() {
      const [ups, coreCounts, memorySizes, used, vms] = await Promise.all([
        readValues(up, hostName),
        readValues(cores, hostName),
        readValues(memoryBytes, hostName),
        readUsage(usage, hostName),
        readUsage(vmQueries ?? {}, (labels) => labels[vmQueries!.label] ?? ''),
      ]);
      if (ups.size === 0) throw new Error(`it scrapes nothing for the job "${job}"`);
      for (const name of ups.keys()) known.add(name);
      const hosts = [...known].sort().map((name): HostReading => {
        if (!ups.get(name)) return { name, state: 'silent', note: 'its node exporter does not answer' };
        const bytes = memorySizes.get(name);
        const hardware = { cores: coreCounts.get(name), memoryGib: bytes && bytes / 2 ** 30 };
        return { name, state: 'on', hardware, ...used.get(name) };
      });
      return { hosts, vms };
    },
  };
}

const defaultName = ({ host, instance = '' }: Labels): string => host ?? instance.replace(/:\d+$/, '');

/** Partitions, bridges and the like are left out, because they count the same bytes again. */
function nodeQueries(job: string, windowS: number): Record<'up' | 'cores' | 'memoryBytes' | keyof Usage, string> {
  const of = (metric: string, more = ''): string => `${metric}{job=${JSON.stringify(job)},${more}}`;
  const rate = (metric: string, more: string): string => `rate(${of(metric, more)}[${windowS}s])`;
  const both = (metrics: string[], devices: string): string =>
    `sum without (device) (${metrics.map((metric) => rate(`${metric}_bytes_total`, `device=~"${devices}"`)).join(' + ')})`;
  return {
    up: of('up'),
    cores: `count without (cpu, mode) (${of('node_cpu_seconds_total', 'mode="idle"')})`,
    memoryBytes: of('node_memory_MemTotal_bytes'),
    load: `1 - avg without (cpu) (sum without (mode) (${rate('node_cpu_seconds_total', 'mode=~"idle|iowait"')}))`,
    usedMemoryGib: `(${of('node_memory_MemTotal_bytes')} - ${of('node_memory_MemAvailable_bytes')}) / 2^30`,
    // The ACPI power meter measures the whole machine. Other chips, such as GPUs, report the same metric for their part.
    watts: `max without (chip, sensor) (avg_over_time(${of('node_hwmon_power_average_watt')}[${windowS}s])
      and on (instance, chip) ${of('node_hwmon_chip_names', 'chip_name="power_meter"')}) > 0`,
    diskBytesPerS: both(['node_disk_read', 'node_disk_written'], '(sd|vd|xvd)[a-z]+|nvme[0-9]+n[0-9]+'),
    networkBytesPerS: both(['node_network_receive', 'node_network_transmit'], '(en|eth|ib|em[0-9]|p[0-9]+p[0-9])[^.]*'),
  };
}

async function runQuery(query: string, { url, headers, timeoutS }: z.output<typeof schema>): Promise<Sample[]> {
  const address = new URL(url);
  address.pathname = address.pathname.replace(/\/*$/, '/api/v1/query');
  address.searchParams.set('query', query);
  const failure = (cause: string): Error => new Error(`${address.origin}${address.pathname}: ${cause}`);
  // A redirect would carry the headers to wherever it points.
  const init = { headers, redirect: 'manual', signal: AbortSignal.timeout(timeoutS * 1000) } as const;
  const response = await fetch(address, init).catch((error: Error) => {
    throw failure(errorMessage(error.cause ?? error));
  });
  const body = (await response.json().catch(() => undefined)) as
    { error?: string; data?: { resultType: string; result: Sample[] } } | undefined;
  if (!response.ok) throw failure(`status ${response.status} ${body?.error ?? response.statusText}`);
  if (body?.data?.resultType !== 'vector') throw failure(`the answer to ${query} is not an instant vector`);
  return body.data.result;
}
