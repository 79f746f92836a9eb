import type { Usage } from 'mapek/plugin';

const BREAK = '--mapek--';
const RUNNING = 1;

/** Everything that a reading needs, for one run of virsh. */
export const STATS_COMMANDS = [
  'nodeinfo',
  'nodecpustats',
  'list --uuid --name',
  'list --uuid --persistent',
  'domstats --list-active --raw --nowait --state --cpu-total --vcpu --balloon --block --interface',
].join(`; echo -- ${BREAK}; `);

export interface Domain {
  id: string;
  name: string;
  isRunning: boolean;
  isPersistent: boolean;
  cores: number;
  memoryGib: number;
  /** Totals since it started; NaN where libvirt gives none. */
  cpuS: number;
  diskBytes: number;
  networkBytes: number;
}

export interface HostStats {
  atS: number;
  cores: number;
  memoryGib: number;
  /** Summed over its cores. */
  busyS: number;
  idleS: number;
  /** By id. */
  domains: Map<string, Domain>;
}

/** Parses what `STATS_COMMANDS` print. Returns undefined if a part is missing. */
export function parseStats(output: string, atS: number): HostStats | undefined {
  const [node = '', cpu = '', active = '', persistent = '', domainStats] = output.split(new RegExp(`^${BREAK}`, 'm'));
  const cores = sumMatches(node, /^CPU\(s\): +(\d+)/gm);
  if (domainStats === undefined || !cores) return undefined;
  const ids = new Map([...active.matchAll(/^([\da-f-]{36}) (.*?) *$/gm)].map(([, id, name]) => [name!, id!]));
  const domains = new Map<string, Domain>();
  for (const [, name, lines] of domainStats.matchAll(/^Domain: '(.*)'\n((?: {2}.*\n?)*)/gm)) {
    const domain = {
      // One that started between the two commands has no id yet, but takes room.
      id: ids.get(name!) ?? name!,
      name: name!,
      isRunning: ids.has(name!) && sumMatches(lines!, / state\.state=(\d+)/g) === RUNNING,
      isPersistent: persistent.includes(ids.get(name!) ?? BREAK),
      cores: sumMatches(lines!, / vcpu\.current=(\d+)/g),
      memoryGib: sumMatches(lines!, / balloon\.maximum=(\d+)/g) / 2 ** 20,
      cpuS: sumMatches(lines!, / cpu\.time=(\d+)/g) / 1e9,
      diskBytes: sumMatches(lines!, / block\.(?:count=(0)|\d+\.(?:rd|wr)\.bytes=(\d+))/g),
      networkBytes: sumMatches(lines!, / net\.(?:count=(0)|\d+\.[rt]x\.bytes=(\d+))/g),
    };
    if (Number.isNaN(domain.cores + domain.memoryGib)) return undefined;
    domains.set(domain.id, domain);
  }
  return {
    atS,
    cores,
    memoryGib: sumMatches(node, /^Memory size: +(\d+) KiB/gm) / 2 ** 20,
    busyS: sumMatches(cpu, /(?:user|system): +(\d+)/g) / 1e9,
    idleS: sumMatches(cpu, /(?:idle|iowait): +(\d+)/g) / 1e9,
    domains,
  };
}

/** The sum of the numbers that `pattern` captures; NaN if there is none. */
function sumMatches(text: string, pattern: RegExp): number {
  const found = [...text.matchAll(pattern)];
  return found.length ? found.reduce((sum, [, first, second]) => sum + Number(first ?? second), 0) : NaN;
}

/** A counter that has decreased, as after a restart, gives no rate. */
const ratio = (rise: number, span: number): number | undefined => (rise >= 0 && span > 0 ? rise / span : undefined);

/** One host's recent readings, which turn its counters into rates. */
export class CounterHistory {
  /** The oldest first. */
  readonly #past: HostStats[] = [];

  constructor(private readonly windowS: number) {}

  get latest(): HostStats | undefined {
    return this.#past.at(-1);
  }

  add(stats: HostStats): void {
    const past = this.#past;
    // Readings in quick succession, as during a plan, replace each other.
    if (past.length > 1 && past.at(-1)!.atS - past.at(-2)!.atS < this.windowS / 10) past.pop();
    past.push(stats);
    while (past.length > 2 && stats.atS - past[1]!.atS >= 0.9 * this.windowS) past.shift();
  }

  ofHost(): Usage {
    const [then, now] = [this.#past[0]!, this.latest!];
    const busyS = now.busyS - then.busyS;
    return { load: ratio(busyS, busyS + now.idleS - then.idleS) };
  }

  ofDomain(now: Domain): Usage {
    const { atS, domains } = this.#past.find(({ domains }) => domains.has(now.id))!;
    const [then, spanS] = [domains.get(now.id)!, this.latest!.atS - atS];
    return {
      load: ratio(now.cpuS - then.cpuS, spanS * now.cores),
      diskBytesPerS: ratio(now.diskBytes - then.diskBytes, spanS),
      networkBytesPerS: ratio(now.networkBytes - then.networkBytes, spanS),
    };
  }
}
