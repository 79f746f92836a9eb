import { LRUCache } from 'lru-cache';
import { formatNumber, InputError, pluralize, Site, Vm, type Infrastructure } from 'mapek/plugin';
import type { Arrival } from '../../readers/index.js';
import { partOf } from './batch-job.js';

/** Checks jobs against an empty copy of the site in which every host works. */
export class CapacityCheck {
  #empty: Site | undefined;
  readonly #partsBySize = new LRUCache<string, number[]>({ max: 10_000 });

  constructor(private readonly infrastructure: Infrastructure) {}

  fitsAHost(vm: Vm): boolean {
    return this.#emptySite().firstFitting(vm) !== undefined;
  }

  /** The cores of each part of a job: one part if a host can hold it, or else as few as possible. Empty if it never fits. */
  split(job: Arrival): number[] {
    const size = [
      job.cores,
      job.memoryGib,
      job.diskGib,
      job.needs,
      job.spread && job.spreadBy,
      job.spread !== undefined,
    ].join();
    if (!this.#partsBySize.has(size)) this.#partsBySize.set(size, this.#findSplit(job));
    return this.#partsBySize.get(size)!;
  }

  #findSplit(job: Arrival): number[] {
    const site = this.#emptySite();
    if (this.fitsAHost(new Vm(partOf(job, job.cores), 0))) return [job.cores];
    const widths = [...new Set(this.infrastructure.hosts.map(({ cores }) => cores))].sort((a, b) => b - a);
    for (const width of widths.filter((cores) => cores < job.cores && job.cores / cores <= site.hosts.length * 1024)) {
      const parts = Array.from({ length: Math.ceil(job.cores / width) }, (_, i) =>
        Math.min(width, job.cores - i * width),
      );
      if (this.#fitsAll(job, parts)) return parts;
    }
    return [];
  }

  /** The error for a job or VM that does not fit even the empty site. */
  neverFits({ type, name, file, line, cores, memoryGib, diskGib, needs = [] }: Arrival): InputError {
    const { hosts } = this.#emptySite();
    const asked = [
      pluralize(cores, 'core'),
      ...(memoryGib ? [`${formatNumber(memoryGib)} GiB of memory`] : []),
      ...(diskGib ? [`${formatNumber(diskGib)} GiB of disk`] : []),
      ...needs,
    ];
    const all = hosts.reduce((sum, host) => sum + host.cores, 0);
    const site = `${pluralize(all, 'core')} on ${pluralize(hosts.length, 'host')}`;
    const lack = type === 'job' ? `the empty site (${site}) cannot give` : 'no host has';
    const message = `${type === 'vm' ? 'VM' : type} ${name} can never fit: it needs ${asked.join(', ')}, which ${lack}`;
    return new InputError({ file, line, message });
  }

  #emptySite(): Site {
    const { infrastructure } = this;
    return (this.#empty ??= new Site({
      ...infrastructure,
      hosts: infrastructure.hosts.map((host) => ({ ...host, state: undefined })),
    }));
  }

  #fitsAll(job: Arrival, parts: number[]): boolean {
    const site = this.#emptySite();
    const placed: Vm[] = [];
    for (const cores of parts) {
      const vm = new Vm(partOf(job, cores), 0);
      const host = site.firstFitting(vm);
      if (!host) break;
      site.add(vm, host);
      placed.push(vm);
    }
    for (const vm of placed) site.remove(vm);
    return placed.length === parts.length;
  }
}
