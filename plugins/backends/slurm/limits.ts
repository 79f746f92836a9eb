// The limits that Slurm's accounting policy puts on one job. See https://slurm.schedmd.com/resource_limits.html.
import { slurmCount, slurmGib, slurmSeconds } from '../../readers/index.js';
import { outputOf, shellCommand, type Host } from '../../sdk/kit/index.js';
import { clusterFlag, clustersOf, type SlurmResourceOptions } from './options.js';

/** Where there is no limit, a maximum is `Infinity` and a minimum 0. */
export interface JobLimits {
  wallS: number;
  nodes: number;
  cpus: number;
  cpuMinutes: number;
  /** This and the next two are for each node. */
  cpusPerNode: number;
  gpus: number;
  memoryGib: number;
  minNodes: number;
  minCpus: number;
  minGpus: number;
  /** Of jobs that run at once. */
  running: number;
  /** Of jobs that are queued or running. Each task of an array counts. */
  submitted: number;
  arraySize: number;
}

/** An association or a QOS, by the names of sacctmgr's fields. */
type SacctmgrRow = Record<string, string | undefined>;

/** A cluster's accounting settings, with the login account's associations and all QOS. */
export interface AccountingPolicy {
  maxArraySize: number;
  /** Whether a job starts only if its whole time limit fits in what is left of an allocation. */
  isSafe?: boolean;
  /** The QOS of each partition that has one. */
  partitionQos: Map<string, string>;
  user?: string;
  defaultAccount?: string;
  associations: SacctmgrRow[];
  qos: SacctmgrRow[];
}

const OWN_ASSOCIATIONS = 'association user="$(id -un)" cluster="$1"';
const ASSOCIATION_FIELDS =
  'Account,Partition,DefaultQOS,QOS,MaxWall,MaxJobs,MaxSubmit,GrpJobs,GrpSubmit,MaxTRES,GrpTRES,MaxTRESMins,MaxTRESPerNode';
const QOS_FIELDS =
  'Name,Flags,MaxWall,MaxJobsPU,MaxSubmitPU,MaxSubmitPA,GrpJobs,GrpSubmit,MaxTRES,MaxTRESPU,GrpTRES,MaxTRESMins,MaxTRESPerNode,MinTRES';

/** A job that exceeds one of these on its own can never start. */
const TOTAL_FIELDS = ['MaxTRES', 'MaxTRESPU', 'GrpTRES'];

export const NO_POLICY: AccountingPolicy = {
  maxArraySize: Infinity,
  partitionQos: new Map(),
  associations: [],
  qos: [],
};

const scontrol = (client: Host, cluster: string | undefined, ...args: string[]): Promise<string> =>
  outputOf(client, ['scontrol', ...clusterFlag(cluster), ...args]);

/** Returns a function that looks up a setting of slurm.conf. */
async function readConfig(client: Host, cluster?: string): Promise<(name: string) => string> {
  const config = await scontrol(client, cluster, 'show', 'config');
  return (name) => new RegExp(`^${name} *= *(.*)`, 'm').exec(config)?.[1] ?? '';
}

/** `query` is shell text, in which `$1` is the cluster's name. */
async function sacctmgr(client: Host, clusterName: string, query: string, fields: string): Promise<SacctmgrRow[]> {
  const script = `exec sacctmgr --noheader --parsable2 show ${query} format=${fields}`;
  const text = await outputOf(client, shellCommand(script, clusterName), { label: 'sacctmgr' });
  const [names, rows] = [fields.split(','), text.split('\n').map((line) => line.split('|'))];
  const complete = rows.filter((cells) => cells.length === names.length);
  return complete.map((cells) => Object.fromEntries(names.map((name, i) => [name, cells[i] || undefined])));
}

/** The login account's associations, or nothing if the site lets jobs run without one. */
export async function readAssociations(client: Host, cluster?: string): Promise<SacctmgrRow[] | undefined> {
  const setting = await readConfig(client, cluster);
  if (!setting('AccountingStorageEnforce').includes('associations')) return undefined;
  return sacctmgr(client, setting('ClusterName'), OWN_ASSOCIATIONS, ASSOCIATION_FIELDS);
}

export async function readPolicy(client: Host, cluster?: string): Promise<AccountingPolicy> {
  const setting = await readConfig(client, cluster);
  // The setting bounds a task's number, and ours start at 1. It is 0 where arrays are disabled.
  const maxArraySize = Math.max(1, (slurmCount(setting('MaxArraySize')) ?? Infinity) - 1);
  if (!/limits|safe/.test(setting('AccountingStorageEnforce'))) return { ...NO_POLICY, maxArraySize };

  const clusterName = setting('ClusterName');
  const [partitions, users, associations, qos] = await Promise.all([
    scontrol(client, cluster, '--all', '--oneliner', 'show', 'partition'),
    sacctmgr(client, clusterName, 'user "$(id -un)" cluster="$1"', 'User,DefaultAccount'),
    sacctmgr(client, clusterName, OWN_ASSOCIATIONS, ASSOCIATION_FIELDS),
    sacctmgr(client, clusterName, 'qos', QOS_FIELDS),
  ]);
  const pairs = [...partitions.matchAll(/^PartitionName=(\S+).* QoS=(\S+)/gm)].map(
    ([, name, qos]) => [name!, qos!] as const,
  );
  return {
    maxArraySize,
    isSafe: setting('AccountingStorageEnforce').includes('safe'),
    partitionQos: new Map(pairs),
    user: users[0]?.User,
    defaultAccount: users[0]?.DefaultAccount,
    associations,
    qos,
  };
}

/** The limits on a job with these options. With several partitions, it may run in whichever allows most. */
export function jobLimits(
  policy: AccountingPolicy,
  options: SlurmResourceOptions,
  partitions: readonly string[],
): JobLimits {
  const each = partitions.map((partition) => limitsIn(partition, policy, options));
  const keys = Object.keys(each[0]!) as (keyof JobLimits)[];
  return Object.fromEntries(
    keys.map((key) => [key, Math[key.startsWith('min') ? 'min' : 'max'](...each.map((one) => one[key]))]),
  ) as Record<keyof JobLimits, number>;
}

/** The association of a job in this partition, and its QOS in their order of precedence. */
function rowsFor(
  partition: string,
  policy: AccountingPolicy,
  options: SlurmResourceOptions,
): { association?: SacctmgrRow; qos: (SacctmgrRow | undefined)[] } {
  const account = (options.account ?? policy.defaultAccount)?.toLowerCase();
  const ofAccount = policy.associations.filter((row) => row.Account === account);
  const association = ofAccount.find((row) => row.Partition === partition) ?? ofAccount.find((row) => !row.Partition);
  const onlyQos = association?.QOS?.includes(',') ? undefined : association?.QOS;
  const qosNamed = (name?: string): SacctmgrRow | undefined =>
    policy.qos.find((row) => row.Name === name?.toLowerCase());
  const jobQos = qosNamed(options.qos ?? association?.DefaultQOS ?? onlyQos ?? 'normal');
  const partitionQos = qosNamed(policy.partitionQos.get(partition));
  const qos = jobQos?.Flags?.includes('OverPartQOS') ? [jobQos, partitionQos] : [partitionQos, jobQos];
  return { association, qos };
}

function limitsIn(partition: string, policy: AccountingPolicy, options: SlurmResourceOptions): JobLimits {
  const { association, qos } = rowsFor(partition, policy, options);
  // For each field, the first level that sets it decides.
  const levels = [
    ...qos,
    association && { ...association, MaxJobsPU: association.MaxJobs, MaxSubmitPU: association.MaxSubmit },
  ];
  const limit = (fields: string[], parse: (text: string) => number | undefined): number =>
    Math.min(
      ...fields.map(
        (field) =>
          levels.map((row?: SacctmgrRow) => parse(row?.[field] ?? '')).find((value) => value !== undefined) ?? Infinity,
      ),
    );
  const tres = (name: string, fields: string[], parse = slurmCount): number =>
    limit(fields, (text) => parse(new RegExp(`(?:^|,)${name}=([^,]+)`).exec(text)?.[1] ?? ''));
  const [inAll, perNode] = [TOTAL_FIELDS, [...TOTAL_FIELDS, 'MaxTRESPerNode']];
  const minimum = (name: string): number => [tres(name, ['MinTRES'])].find(Number.isFinite) ?? 0;
  return {
    wallS: limit(['MaxWall'], slurmSeconds),
    nodes: tres('node', inAll),
    cpus: tres('cpu', inAll),
    cpusPerNode: tres('cpu', perNode),
    cpuMinutes: tres('cpu', ['MaxTRESMins']),
    minCpus: minimum('cpu'),
    minGpus: minimum('gres/gpu'),
    minNodes: minimum('node'),
    gpus: tres('gres/gpu', perNode),
    memoryGib: tres('mem', perNode, slurmGib),
    running: limit(['MaxJobsPU', 'GrpJobs'], slurmCount),
    submitted: limit(['MaxSubmitPU', 'MaxSubmitPA', 'GrpSubmit'], slurmCount),
    arraySize: policy.maxArraySize,
  };
}

/**
 * The core-minutes that are left of the allocations (`GrpTRESMins`) of a job's account and QOS. Only slurmctld knows
 * how much has been used.
 */
export async function cpuMinutesLeft(
  client: Host,
  partition: string,
  policy: AccountingPolicy,
  options: SlurmResourceOptions,
): Promise<number> {
  const { association, qos } = rowsFor(partition, policy, options);
  if (!association) return Infinity;
  const names = qos.flatMap((row) => row?.Name ?? []);
  const filters = ['flags=assoc,qos', `accounts=${association.Account}`, `qos=${names.join()}`];
  const text = await scontrol(client, clustersOf(options)[0], '--oneliner', 'show', 'assoc_mgr', ...filters);
  const applies = (line: string): boolean =>
    line.startsWith('QOS=') || line.includes(' UserName= ') || line.includes(` UserName=${policy.user}(`);
  const allocations = text
    .split('\n')
    .filter(applies)
    .map((line) => / GrpTRESMins=cpu=(\d+)\((\d+)\)/.exec(line));
  return Math.min(...allocations.map((match) => (match ? Number(match[1]) - Number(match[2]) : Infinity)));
}
