import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { z } from 'zod';
import { callable, errorMessage, InputError, wallClock } from 'mapek/plugin';
import type { HostReading, Inventory, SiteDriver, VmReading, VmSpec } from 'mapek/plugin';
import { localHost, type Host } from '../../sdk/kit/index.js';
import { parseOptions, seconds, text } from '../checks.js';
import { distinctNames } from '../names.js';
import { parseStats, CounterHistory, STATS_COMMANDS, type Domain, type HostStats } from './stats.js';

const MAX_CONCURRENT_HOSTS = 32;
const NOT_FOUND = 127;

const uri = z.string().regex(/^[a-z][\w+]*:\/\//, 'must be a libvirt URI, such as qemu+ssh://node1/system');

const schema = z.strictObject({
  /** Each host's URI, by its name. */
  hosts: z.record(text, uri).refine((hosts) => Object.keys(hosts).length > 0, 'must name a host'),
  /** The definition of a new VM. Needed only to place VMs. */
  domainXml: callable<(vm: VmSpec, host: string) => string | Promise<string>>().optional(),
  /** More arguments for `virsh migrate`, such as `--copy-storage-all`. */
  migrateArguments: z.array(text).default([]),
  /** The memory that each host keeps for itself. */
  hostMemoryGib: z.number().min(0).default(1),
  /** The averaging window of rates, once there are readings that old. */
  windowS: seconds.default(300),
  /** The time limit of a reading. */
  timeoutS: seconds.default(20),
  /** The time limit of a migration, which is then aborted. */
  migrationTimeoutS: seconds.default(1800),
});

export type LibvirtOptions = z.input<typeof schema>;

/** Monitors libvirt hosts and acts on them, through `virsh`. */
export function libvirt(options: LibvirtOptions): SiteDriver {
  return new Libvirt(parseOptions('libvirt', schema, options));
}

class Libvirt implements SiteDriver {
  readonly name = 'libvirt';
  readonly #local: Host;
  readonly #limit = pLimit(MAX_CONCURRENT_HOSTS);
  readonly #rates: Map<string, CounterHistory>;
  /** By a domain's id. */
  #names: Map<string, string> | undefined;

  constructor(private readonly options: z.output<typeof schema>) {
    const passed = Object.entries(process.env).filter(([name]) => /^(SSH_AUTH_SOCK$|XDG_|LIBVIRT_)/.test(name));
    this.#local = localHost({ ...(Object.fromEntries(passed) as Record<string, string>), LC_ALL: 'C.UTF-8' });
    this.#rates = new Map(Object.keys(options.hosts).map((host) => [host, new CounterHistory(options.windowS)]));
  }

  async read(): Promise<Inventory> {
    // A rate takes two samples.
    if (!this.#names) await this.#sample().then(() => sleep(1000));
    const notes = await this.#sample();
    const domainsOn = (host: string): Domain[] => [...(this.#rates.get(host)!.latest?.domains.values() ?? [])];
    const names = (this.#names = distinctNames([...this.#rates.keys()].flatMap(domainsOn)));

    // A migrating domain is on two hosts, and runs on its source alone.
    const vms = new Map<string, { host: string; vm: VmReading }>();
    for (const [host, rates] of this.#rates) {
      for (const domain of notes.has(host) ? [] : domainsOn(host)) {
        const { id, cores, memoryGib, isRunning } = domain;
        const twin = vms.get(id);
        const vm = { name: names.get(id)!, id, kind: kindFromName(domain), cores, memoryGib, pinned: !isRunning };
        if (twin && !isRunning) twin.vm.movingTo = host;
        else vms.set(id, { host, vm: { ...vm, ...rates.ofDomain(domain), movingTo: twin?.host } });
      }
    }
    const hosts = [...this.#rates].map(([name, rates]): HostReading => {
      if (notes.has(name)) return { name, state: 'silent', note: notes.get(name) };
      const { cores, memoryGib } = rates.latest!;
      const hardware = { cores, memoryGib: Math.max(memoryGib - this.options.hostMemoryGib, 2 ** -10) };
      const own = domainsOn(name).flatMap(({ id }) => (vms.get(id)!.host === name ? vms.get(id)!.vm : []));
      return { name, state: 'on', hardware, ...rates.ofHost(), vms: own };
    });
    return { hosts };
  }

  async migrate(vm: string, from: string, to: string): Promise<void> {
    const { hosts, migrateArguments, migrationTimeoutS } = this.options;
    const domains = [...this.#rates.get(from)!.latest!.domains.values()];
    const domain = domains.find(({ id }) => this.#names!.get(id) === vm);
    if (!domain) throw new Error(`${vm} is no longer on ${from}`);
    // A definition that stayed behind could be started a second time, on the same disks.
    const flags = ['--live', ...(domain.isPersistent ? ['--persistent', '--undefinesource'] : []), ...migrateArguments];
    try {
      await this.#virsh(from, ['migrate', '--domain', domain.id, '--desturi', hosts[to]!, ...flags], migrationTimeoutS);
    } catch (error) {
      // Killing virsh may leave the migration running. After virsh's own error, a running job may be somebody else's.
      if (!(error instanceof VirshError)) await this.#virsh(from, ['domjobabort', domain.id]).catch(() => {});
      throw error;
    }
  }

  async start(vm: VmSpec, host: string): Promise<void> {
    const { domainXml } = this.options;
    if (!domainXml) throw new InputError('placing a VM through libvirt needs the option domainXml');
    const folder = await mkdtemp(join(tmpdir(), 'mapek-'));
    try {
      const file = join(folder, 'domain.xml');
      await writeFile(file, await domainXml(vm, host));
      // In this order, a domain that cannot start leaves no definition, and no existing one is replaced.
      await this.#virsh(host, ['create', file]);
      const domain = [...(await this.#readStats(host)).domains.values()].find(({ name }) => name === vm.name);
      if (!domain) throw new Error(`no domain named ${vm.name} runs on ${host}; domainXml must give it that name`);
      await writeFile(file, await this.#virsh(host, ['dumpxml', '--security-info', '--migratable', domain.id]));
      await this.#virsh(host, ['define', file]);
    } finally {
      await rm(folder, { recursive: true });
    }
  }

  /** Reads every host, and returns the errors of those that could not be read. */
  async #sample(): Promise<Map<string, string>> {
    const notes = new Map<string, string>();
    const sample = async (host: string): Promise<void> => {
      try {
        this.#rates.get(host)!.add(await this.#readStats(host));
      } catch (error) {
        if (error instanceof InputError) throw error;
        notes.set(host, errorMessage(error));
      }
    };
    await Promise.all([...this.#rates.keys()].map((host) => this.#limit(sample, host)));
    return notes;
  }

  async #readStats(host: string): Promise<HostStats> {
    const stats = parseStats(await this.#virsh(host, ['--readonly', STATS_COMMANDS]), wallClock.nowS());
    if (stats) return stats;
    throw new Error('the output of virsh about the host and its domains is incomplete');
  }

  async #virsh(host: string, words: string[], timeoutS = this.options.timeoutS): Promise<string> {
    const command = ['virsh', '--connect', this.options.hosts[host]!, ...words];
    const { code, stdout, stderr } = await this.#local.run(command, { timeoutS, label: `virsh for ${host}` });
    if (code === NOT_FOUND) throw new InputError("virsh is not installed; Debian's package is libvirt-clients");
    if (code === 0) return stdout;
    throw new VirshError([...new Set(stderr.trim().split('\n'))].join('; ').replaceAll('error: ', ''));
  }
}

/** virsh exited with an error, as opposed to timing out. */
class VirshError extends Error {}

/** The kind of `web-12` is `web`. */
const kindFromName = ({ name }: Domain): string | undefined =>
  name.replace(/[-_. ]?\d+$/, '').slice(0, 200) || undefined;
