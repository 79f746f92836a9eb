import { z } from 'zod';
import { callable, errorMessage, type HostReading, type SiteMonitor, type Usage } from 'mapek/plugin';
import { optionsOf, seconds, text } from './checks.js';

type Labels = Record<string, string>;
type Sample = { metric: Labels; value: [atS: number, value: string] };

const usageQueries = { load: text.optional(), diskBytesPerS: text.optional(), networkBytesPerS: text.optional() };

const schema = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: 'must be an http or https address' })
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'cannot hold a user name or password; give them in headers'),
  /** The job that scrapes the node exporters. */
  job: text.default('node'),
  /** A host's name from a series' labels. By default the label `host`, or else `instance` without its port. */
  hostName: callable<(labels: Labels) => string>().optional(),
  /** What rates are averaged over. It must span two scrapes. */
  windowS: z.int().min(1).default(300),
  /** In place of the node exporter's. */
  hostQueries: z.strictObject(usageQueries).optional(),
  /** For a driver that does not measure its VMs. `label` holds a VM's name or id. */
  vmQueries: z.strictObject({ label: text, ...usageQueries }).optional(),
  /** Such as `authorization`. */
  headers: z.record(z.string().regex(/^[\w-]+$/), z.stringFormat('one line of ASCII', /^[ -~]*$/)).optional(),
  timeoutS: seconds.default(20),
});

export type PrometheusOptions = z.input<typeof schema>;

/** Monitors hosts through a Prometheus server that scrapes their node exporters. */
export function prometheus(options: PrometheusOptions): SiteMonitor {
  const settings = optionsOf('prometheus', schema, options);
  const { job, hostName = defaultName, vmQueries } = settings;
  const { up, cores, memoryBytes, ...usage } = { ...nodeQueries(job, settings.windowS), ...settings.hostQueries };
  const known = new Set<string>();

  async function figures(query: string | undefined, nameOf: (labels: Labels) => string): Promise<Map<string, number>> {
    const samples = query === undefined ? [] : await ask(query, settings);
    const pairs = samples.map(({ metric, value }) => [nameOf(metric), Number(value[1])] as const);
    return new Map(pairs.filter(([, value]) => Number.isFinite(value)));
  }

  async function usages(queries: Partial<Labels>, nameOf: (labels: Labels) => string): Promise<Map<string, Usage>> {
    const byName = new Map<string, Usage>();
    const fill = async (key: keyof Usage): Promise<void> => {
      for (const [name, value] of await figures(queries[key], nameOf)) {
        byName.set(name, { ...byName.get(name), [key]: Math.max(0, value) });
      }
    };
    await Promise.all([fill('load'), fill('diskBytesPerS'), fill('networkBytesPerS')]);
    return byName;
  }

  return {
    name: 'prometheus',
    async read() {
      const [ups, coresOf, bytesOf, used, vms] = await Promise.all([
        figures(up, hostName),
        figures(cores, hostName),
        figures(memoryBytes, hostName),
        usages(usage, hostName),
        usages(vmQueries ?? {}, (labels) => labels[vmQueries!.label] ?? ''),
      ]);
      if (ups.size === 0) throw new Error(`it scrapes nothing for the job "${job}"`);
      for (const name of ups.keys()) known.add(name);
      const hosts = [...known].sort().map((name): HostReading => {
        if (!ups.get(name)) return { name, state: 'silent', note: 'its node exporter does not answer' };
        const bytes = bytesOf.get(name);
        const hardware = { cores: coresOf.get(name), memoryGib: bytes && bytes / 2 ** 30 };
        return { name, state: 'on', hardware, ...used.get(name) };
      });
      return { hosts, vms };
    },
  };
}

const defaultName = ({ host, instance = '' }: Labels): string => host ?? instance.replace(/:\d+$/, '');

/** Partitions, bridges and the like are left out, for they count the same bytes again. */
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
    diskBytesPerS: both(['node_disk_read', 'node_disk_written'], '(sd|vd|xvd)[a-z]+|nvme[0-9]+n[0-9]+'),
    networkBytesPerS: both(['node_network_receive', 'node_network_transmit'], '(en|eth|ib)[^.]*'),
  };
}

async function ask(query: string, { url, headers, timeoutS }: z.output<typeof schema>): Promise<Sample[]> {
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
