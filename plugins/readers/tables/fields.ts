import { BYTES, GIB, MONEY, MONEY_AN_HOUR, NO_UNITS, SECONDS, WATTS, type Units } from '../cells/quantity.js';

/** A property of a run that a column can hold. */
export interface Field {
  name: string;
  kind: 'text' | 'flag' | 'time' | 'amount' | 'positive' | 'count';
  /** The plain names of columns that hold this field, the preferred first. A unit may follow each. */
  aliases: string[];
  units: Units;
  /** Whether a run keeps it among its parameters. */
  isParameter?: boolean;
}

/** A column and its meaning: a field, or else one of the application's own parameters. */
export interface Column {
  index: number;
  written: string;
  name: string;
  field?: Field;
  /** Converts a bare number to the field's unit; missing where the unit is unknown. */
  factor?: number;
  /** Of two columns for one field, the lower rank is read. */
  rank: number;
  /** Set on a second column for the runtime, which is read only to check that the two agree. */
  isCheck?: boolean;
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
  field('submittedAt', 'time'),
  // These two count seconds from the start of a log that has no dates.
  field('submitS', 'amount', 'askeds'),
  field('endS', 'amount', 'endeds'),
  field('peakMemoryGib', 'amount', 'peakmemory maxrss peakrss peakmem maxmemory', GIB),
  field('peakIsLowerBound', 'flag'),
  field('requestedMemoryGib', 'amount', 'requestedmemory', GIB),
  field('requestedTimeS', 'amount', 'requestedtime', SECONDS),
  field('cpuS', 'amount', 'cputime', SECONDS),
  field('waitS', 'amount', 'wait waittime queuetime', SECONDS),
  field('bootS', 'amount', 'boottime', SECONDS),
  field('transferS', 'amount', 'transfertime', SECONDS),
  field('mergeS', 'amount'),
  field('maxRuntimeS', 'amount'),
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
  parameter('inputBytes', 'amount', '', BYTES),
];

// `CPUs` is far more often a count than CPU seconds, so only the exact spelling `cpuS` is the latter.
FIELDS.find(({ name }) => name === 'cpuS')!.aliases.splice(-1, 1, 'cpuseconds');

export const FIELDS_BY_NAME: ReadonlyMap<string, Field> = new Map(FIELDS.map((one) => [one.name, one]));
