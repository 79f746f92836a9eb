import { formatDuration, formatNumber, formatPercent, pluralize } from '../../core/index.js';
import type { Advice, ApplicationAdvice, LinearFormula, Resources } from './advice.js';
import { roundUp } from './fit-request.js';
import { MIN_RUNS } from './recommend.js';

const MAX_LISTED = 5;

export const formatGib = (gib: number): string =>
  gib < 1 ? `${formatNumber(gib * 1024)} MiB` : `${formatNumber(gib)} GiB`;
export const formatShare = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;

const LABELS: Record<keyof Resources, string> = { cores: 'Cores', memoryGib: 'Memory', timeS: 'Time limit' };
const FORMATTERS: Record<keyof Resources, (amount: number) => string> = {
  cores: (cores) => formatNumber(Number(cores.toFixed(1))),
  memoryGib: formatGib,
  timeS: formatDuration,
};

/** The outcome of the replay, in sentences. */
export function describeSaving({ jobs, applications, requested, used, saved, killed, killedShare }: Advice): string[] {
  const change = (amount: number, of: number, unit: string): string =>
    `${amount < 0 ? 'added' : 'saved'} ${formatNumber(Math.abs(amount))} ${unit} (${formatPercent(Math.abs(amount) / of)})`;
  const changes = [
    requested.gibHours && used.gibHours && change(saved.gibHours, requested.gibHours, 'GiB-hours'),
    requested.reservedCoreHours &&
      change(saved.reservedCoreHours, requested.reservedCoreHours, 'core-hours of time limits'),
  ].filter(Boolean);
  const memory = [
    requested.gibHours && `requested ${formatNumber(requested.gibHours)}`,
    used.gibHours && `used ${formatNumber(used.gibHours)}`,
  ].filter(Boolean);
  const causes = `${formatNumber(killed.memory)} for memory, ${formatNumber(killed.time)} for time`;
  const subject = `${pluralize(jobs, 'job')} of ${pluralize(applications.length, 'application')}`;
  if (!changes.length || !applications.some(({ advised }) => advised))
    return [`${subject}; no saving can be measured.`];
  return [
    memory.length ? `${subject} ${memory.join(' and ')} GiB-hours of memory.` : `${subject}.`,
    `Sizing each job from earlier ones would have ${changes.join(' and ').replace(/^(\w+)( .* and) \1/, '$1$2')}.`,
    killedShare
      ? `It would have killed ${formatShare(killedShare)} of the jobs (${causes}); their lost attempts are counted.`
      : 'It would have killed no job.',
  ];
}

/**
 * Returns a function that drops the workflows from a name such as `SAREK:ALIGN:BWA_MEM`. Where processes share a name,
 * it keeps the innermost workflow that tells them apart.
 */
export function nameShortener(applications: readonly ApplicationAdvice[]): (name: string) => string {
  const shortForms = (name: string): string[] => {
    if (!/^\w+(:\w+)*:[A-Za-z]\w+$/.test(name)) return [name];
    const [process, ...workflows] = name.split(':').reverse();
    return [process!, ...workflows.map((workflow, i) => `${workflow}:${i ? '…:' : ''}${process}`)];
  };
  const counts = new Map<string, number>();
  for (const form of applications.flatMap(({ name }) => shortForms(name)))
    counts.set(form, (counts.get(form) ?? 0) + 1);
  return (name) => shortForms(name).find((form) => counts.get(form) === 1) ?? name;
}

/** One row for each application that has advice, at most `maxRows`. */
export function adviceTable({ applications }: Advice, maxRows: number): { header: string[]; rows: string[][] } {
  const shown = applications.filter(({ advised }) => advised).slice(0, maxRows);
  const shorten = nameShortener(applications);
  const cell = (application: ApplicationAdvice, resource: keyof Resources): string => {
    const { requested, used, advised } = application;
    const [asked, peak, advice] = [requested, used, advised!].map(({ [resource]: amount }) =>
      amount === undefined ? '-' : FORMATTERS[resource](amount),
    );
    return `${asked} / ${peak} → ${advice}`;
  };
  return {
    header: ['application', 'jobs', 'cores', 'memory', 'time', 'GiB-h saved', 'killed'],
    rows: shown.map((application) => [
      shorten(application.name),
      formatNumber(application.jobs),
      cell(application, 'cores'),
      cell(application, 'memoryGib'),
      cell(application, 'timeS'),
      application.requested.gibHours && application.used.gibHours
        ? formatNumber(Number(application.saved.gibHours.toFixed(2)))
        : '-',
      formatShare(application.killedShare),
    ]),
  };
}

/** One application's request, use and advice, with a row for each resource. */
export function applicationTable({ requested, used, advised }: ApplicationAdvice): {
  header: string[];
  rows: string[][];
} {
  const rows = (Object.keys(LABELS) as (keyof Resources)[]).map((resource) => [
    LABELS[resource],
    ...[requested, used, advised].map((amounts) =>
      amounts?.[resource] === undefined ? '-' : FORMATTERS[resource](amounts[resource]),
    ),
  ]);
  return { header: ['', 'Usual request', 'Most used lately', 'Advised'], rows };
}

/** The sentences that go with `applicationTable`. */
export function describeApplication(application: ApplicationAdvice): string {
  const { jobs, nodes, saved, killedShare } = application;
  const formulas = describeFormulas(application);
  const sentences = [
    `${pluralize(jobs, 'job')}${nodes > 1 ? `, usually on ${nodes} nodes; cores and memory are for each node` : ''}.`,
    saved.gibHours !== 0 &&
      `The replay ${saved.gibHours < 0 ? 'added' : 'saved'} ${formatNumber(Math.abs(saved.gibHours))} GiB-hours and killed ${formatShare(killedShare)} of the jobs.`,
    formulas.length > 0 && `By the size of the input: ${formulas.join('; ')}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

/** `memory = 1.2 GiB + 512 MiB per GiB of input (seen from 2 GiB to 9 GiB)`, for each formula of the application. */
export function describeFormulas({ advised }: ApplicationAdvice): string[] {
  const describe = (
    label: string,
    formula: LinearFormula | undefined,
    format: (amount: number) => string,
  ): string[] => {
    if (!formula) return [];
    const { parameter, base, slope, min, max } = formula;
    const isBytes = parameter === 'inputBytes';
    const range = [min, max].map((input) => (isBytes ? formatGib(input / 2 ** 30) : formatNumber(input))).join(' to ');
    const term = isBytes
      ? `${format(roundUp(slope * 2 ** 30))} per GiB of input`
      : `${format(roundUp(slope))} × ${parameter}`;
    return [`${label} = ${base ? `${format(roundUp(base))} + ` : ''}${term} (seen from ${range})`];
  };
  return [
    ...describe('memory', advised?.formulas?.memoryGib, formatGib),
    ...describe('time', advised?.formulas?.timeS, formatDuration),
  ];
}

/** What was grouped, what has no advice and why, and what was left out. */
export function describeNotes({ applications, files }: Advice, maxRows: number): string[] {
  const list = (items: string[]): string =>
    items.slice(0, MAX_LISTED).join(', ') +
    (items.length > MAX_LISTED ? ` and ${formatNumber(items.length - MAX_LISTED)} more` : '');
  const shorten = nameShortener(applications);
  const advised = applications.filter((application) => application.advised);
  const groups = applications.flatMap(({ name, group }) =>
    group ? `${name} (${pluralize(group.names, 'name')}, such as ${group.examples[0]})` : [],
  );
  const thin = applications.flatMap(({ name, advised }) => (advised ? [] : shorten(name)));
  const partial = [...new Set(advised.flatMap(({ note }) => note?.split('; ') ?? []))].map((reason) => {
    const names = advised.flatMap(({ name, note }) => (note?.includes(reason) ? shorten(name) : []));
    return `For ${list(names)}: ${reason}.`;
  });
  const leftOut = new Map<string, number>();
  for (const [reason, count] of files.flatMap((file) => Object.entries(file.leftOut))) {
    leftOut.set(reason, (leftOut.get(reason) ?? 0) + count);
  }
  return [
    advised.length > maxRows &&
      `${formatNumber(advised.length - maxRows)} more applications have advice; --json lists all.`,
    groups.length > 0 && `Grouped job names that differ only in a number or an id: ${list(groups)}.`,
    thin.length > 0 && `Too few runs to advise on, with under ${MIN_RUNS} that succeeded: ${list(thin)}.`,
    ...partial,
    leftOut.size > 0 &&
      `Left out: ${[...leftOut].map(([reason, count]) => `${formatNumber(count)} ${reason}`).join(', ')}.`,
  ].filter((note) => typeof note === 'string');
}
