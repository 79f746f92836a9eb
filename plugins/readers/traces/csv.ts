import { InputError, quoted, type Arrival, type Warn } from 'mapek/plugin';
import { disagree } from '../tables/row.js';
import { isTotal, readTable, type TableRow } from '../tables/table.js';
import { TraceCellReader } from './columns.js';
import { orderChecker } from './lines.js';

const inSeconds = (...names: string[]): string[] =>
  names.flatMap((name) => ['', 's', 'sec', 'seconds', 'time', 'times', 'at'].map((end) => name + end));

/** The names that each column may have, as `plainName` leaves them, the preferred first. */
const NAMES = {
  name: ['name', 'id', 'jobid', 'job', 'jobname', 'vmid', 'vm', 'taskid', 'task', 'instance'],
  at: inSeconds(
    'at',
    'submit',
    'submitted',
    'submission',
    'arrival',
    'start',
    'started',
    'starting',
    'time',
    'timestamp',
  ),
  start: inSeconds('start', 'started', 'starting'),
  duration: inSeconds('duration', 'runtime', 'lifetime', 'elapsed', 'execution', 'walltime'),
  estimate: inSeconds('estimate', 'requested', 'timelimit'),
  end: inSeconds('end', 'ended', 'stop', 'stopped', 'finish', 'finished'),
  cores: [
    'cores',
    'cpus',
    'cpu',
    'vcpus',
    'vcpu',
    'ncpus',
    'cpucores',
    'nprocs',
    'procs',
    'processors',
    'reqnprocs',
    'requestednumberofresources',
  ],
  memory: ['memorygib', 'memorygb'],
  disk: ['diskgib', 'diskgb'],
  load: ['load'],
  host: ['host', 'node'],
  kind: ['kind', 'flavor', 'flavour', 'image'],
  type: ['type'],
  after: ['after', 'dependencies', 'parents'],
};
const VM_COLUMNS = [...inSeconds('lifetime', 'stop', 'stopped'), 'vm', 'vmid', 'instance'];
const IN_SECONDS = /(s|sec)\W*$/i;
/** About 1990 to 2060. */
const SERIAL_DAYS = { from: 33_000, to: 58_000 };
const IGNORED = /^(workflowid|reqnprocs|)$/i;

/** Reads a table with a job or a VM a row. OpenDC's dialect of GWF is one. */
export async function* readCsvTrace(file: string, warn: Warn): AsyncGenerator<Arrival[]> {
  const has = (names: string[], key: keyof typeof NAMES): boolean => NAMES[key].some((name) => names.includes(name));
  const table = await readTable(file, {
    isHeader: (names) => has(names, 'at') && (has(names, 'duration') || has(names, 'end')),
    expected: 'a time (such as submitS or start) and a length (durationS) or an end',
  });
  const entries = Object.entries(NAMES).map(([key, names]) => [key, table.columnOf(...names)]);
  const at = Object.fromEntries(entries) as Record<keyof typeof NAMES, number>;
  const unused = table.header.cells.filter((name, i) => !Object.values(at).includes(i) && !IGNORED.test(name));
  if (unused.length) warn(`${file}: these columns are not used: ${unused.map(quoted).join(', ')}`);
  if (at.cores < 0) warn(`${file}: there is no column "cores", so each row takes one`);
  const columns = new TraceCellReader(file, table);
  const isDurationGuessed = at.duration >= 0 && table.header.cells[at.duration] !== 'durationS';
  const usualType = table.columnOf(...VM_COLUMNS) < 0 ? 'job' : 'vm';

  const toArrival = (row: TableRow): Arrival => {
    columns.check(row);
    const atS = columns.required(row, at.at, columns.time(row, at.at));
    const type = columns.text(row, at.type)?.toLowerCase() ?? usualType;
    if (type !== 'job' && type !== 'vm') return columns.fail(row, `the type must be job or vm, not ${quoted(type)}`);
    const endS = columns.time(row, at.end);
    const startS = columns.time(row, at.start);
    const spanS = endS === undefined ? endS : endS - (startS ?? atS);
    const durationS = columns.duration(row, at.duration) ?? spanS;
    if (isDurationGuessed && startS !== undefined && spanS! % 86_400 && disagree(durationS!, spanS!)) {
      const name = quoted(table.header.cells[at.duration]!);
      columns.fail(row, `${name} is not the time from start to end; remove it, or call it "durationS" if it is right`);
    }
    if (durationS! < 0) columns.fail(row, 'it ends before it starts');
    if (type === 'job') columns.required(row, at.duration < 0 ? at.end : at.duration, durationS);
    const cores = at.cores < 0 ? 1 : columns.required(row, at.cores, columns.amount(row, at.cores));
    if (cores === 0) columns.fail(row, 'the cores must be above 0');
    return {
      type,
      name: columns.text(row, at.name) ?? `line-${row.line}`,
      atS,
      durationS,
      estimateS: columns.duration(row, at.estimate) || undefined,
      cores,
      memoryGib: columns.amount(row, at.memory),
      diskGib: columns.amount(row, at.disk),
      load: columns.amount(row, at.load, 1),
      kind: columns.text(row, at.kind),
      recordedHost: columns.text(row, at.host),
      after: at.after < 0 ? undefined : (columns.text(row, at.after)?.split(/[\s,;]+/) ?? []),
      file,
      line: row.line,
    };
  };

  const checkFirstTime = (row: TableRow): void => {
    const [name, value] = [table.header.cells[at.at]!, columns.time(row, at.at)!];
    if (IN_SECONDS.test(name) || value < SERIAL_DAYS.from || value > SERIAL_DAYS.to || value % 1 === 0) return;
    const fix = 'save the column as dates, or call it "submitS" if it is seconds';
    columns.fail(row, `${quoted(name)} begins at ${value}, which may be a spreadsheet's number for a day; ${fix}`);
  };

  const checkOrder = orderChecker(file);
  let isFirst = true;
  const linked: Arrival[] = [];
  for await (const rows of table.rows()) {
    const arrivals = rows.filter((row) => !isTotal(row)).map(toArrival);
    if (isFirst && rows[0]) checkFirstTime(rows[0]);
    isFirst &&= rows.length === 0;
    // Tables of workflows list one workflow after another, so they are read whole and sorted.
    if (at.after >= 0) for (const arrival of arrivals) linked.push(arrival);
    else {
      for (const { atS, line } of arrivals) checkOrder(atS, line!);
      yield arrivals;
    }
  }
  checkLinks(linked);
  yield linked.sort((a, b) => a.atS - b.atS);
}

function checkLinks(arrivals: Arrival[]): void {
  const jobs = new Set<Arrival['name']>();
  for (const { type, name, file, line } of arrivals) {
    if (jobs.has(name)) throw new InputError({ file, line, message: `${quoted(`${name}`)} is given twice` });
    if (type === 'job') jobs.add(name);
  }
  for (const { after, file, line } of arrivals) {
    const unknown = after!.find((name) => !jobs.has(name));
    if (unknown)
      throw new InputError({ file, line, message: `it depends on ${quoted(unknown)}, which is no job here` });
  }
}
