import { GIB, MONEY, MONEY_AN_HOUR, NO_UNITS, SECONDS, WATTS, type Units } from './quantity.js';

/** Something that a column can say of a run. */
export interface Field {
  name: string;
  kind: 'text' | 'time' | 'amount' | 'positive' | 'count';
  /** The plain names of columns that are this field beyond doubt, the best first. A unit may follow each. */
  aliases: string[];
  units: Units;
  /** Whether a run keeps it among its parameters. */
  isParameter?: boolean;
}

const field = (name: string, kind: Field['kind'], aliases = '', units = NO_UNITS): Field => ({
  name,
  kind,
  aliases: [...aliases.split(' ').filter(Boolean), name.toLowerCase().replaceAll('.', '')],
  units,
});
const parameter = (...args: Parameters<typeof field>): Field => ({ ...field(...args), isParameter: true });

export const FIELDS: readonly Field[] = [
  field('application', 'text', 'application applicationname app appname program workload jobname executable job name'),
  field('version', 'text', 'applicationversion appversion'),
  field(
    'resource',
    'text',
    'resource resourcename instancetype machinetype vmtype flavor partition queue cluster machine',
  ),
  field('status', 'text', 'status state outcome jobstatus jobstate result'),
  field('exitCode', 'text', 'exitstatus returncode'),
  field('runtimeS', 'amount', 'runtime elapsed elapsedtime duration executiontime wallclock walltime', SECONDS),
  field('endedAt', 'time', 'endedat endedats end endtime enddate ended finishedat finished completedat timestamp date'),
  field('startedAt', 'time', 'startedat start starttime startdate started'),
  field('peakMemoryGib', 'amount', 'peakmemory maxrss peakrss peakmem maxmemory', GIB),
  field('cpuS', 'amount', 'cputime', SECONDS),
  field('waitS', 'amount', 'wait waittime queuetime', SECONDS),
  field('bootS', 'amount', 'boottime', SECONDS),
  field('transferS', 'amount', 'transfertime', SECONDS),
  field('cost', 'amount', 'cost', MONEY),
  field('owner', 'text', 'owner user username'),
  field('id', 'text', 'runid'),
  field('jobId', 'text'),
  field('runKey', 'text'),
  field('descriptor', 'text'),
  field('utility', 'amount'),
  field('estimate.runtimeS.p05', 'amount'),
  field('estimate.runtimeS.p50', 'amount'),
  field('estimate.runtimeS.p95', 'amount'),
  field('estimate.utility', 'amount'),
  field('totalCpus', 'positive', 'totalcpus totalcores ncpus alloccpus slots'),
  parameter('nodes', 'count', 'nodes nnodes numnodes nodecount numberofnodes instancecount instances machines'),
  parameter('splits', 'count'),
  parameter('vcpus', 'positive', 'vcpus vcpu cpuspernode corespernode vcpuspernode'),
  parameter('memoryGib', 'positive', 'memory memorypernode mem ram', GIB),
  parameter('gpus', 'amount', 'gpuspernode'),
  parameter('pricePerHour', 'amount', 'priceperhour hourlyprice', MONEY_AN_HOUR),
  parameter('billingUnitS', 'amount', 'billingunit', SECONDS),
  parameter('powerWatts', 'amount', 'power', WATTS),
  parameter('inputFiles', 'amount'),
  parameter('inputBytes', 'amount'),
];

// `CPUs` is far more often a count than CPU seconds, so only the exact spelling `cpuS` is the latter.
FIELDS.find(({ name }) => name === 'cpuS')!.aliases.splice(-1, 1, 'cpuseconds');

export const FIELD_NAMED: ReadonlyMap<string, Field> = new Map(FIELDS.map((one) => [one.name, one]));
