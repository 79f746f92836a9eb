import { formatNumber, formatPercent } from '../../core/index.js';
import { renderReport, type Section } from '../report/index.js';
import type { Advice, ApplicationAdvice } from './advice.js';
import {
  applicationTable,
  describeApplication,
  describeNotes,
  describeSaving,
  formatShare,
  nameShortener,
} from './summary.js';

const [MAX_PLOTTED, MAX_DETAILED, CHARACTER_PX] = [12, 100, 8.5];
const COLOURS = { Requested: '#9aa5b1', Replayed: '#4c84d6', Used: '#2e9e6b' };
const METHOD =
  'The log was replayed in order, and each job was sized from the jobs that had ended before its submission. A job that ' +
  'got too little lost its whole attempt, and ran again with twice as much, then with its request. The replay sizes ' +
  'each job on its own, so one fixed request for all of an application’s jobs may save less. Advice on cores is ' +
  'not in the saving, as a log cannot show how a job would run on fewer.';

/** Advice as one HTML page that needs no other file. */
export function adviceReport(advice: Advice): Promise<string> {
  const { jobs, requested, used, saved, killedShare, applications, warnings } = advice;
  const advised = applications.filter((application) => application.advised);
  const plotted = advised
    .filter((application) => application.requested.gibHours > requested.gibHours / 200)
    .slice(0, MAX_PLOTTED);
  const figures: [string, string][] = [['Jobs', formatNumber(jobs)]];
  if (requested.gibHours) figures.push(['GiB-hours requested', formatNumber(requested.gibHours)]);
  if (used.gibHours) figures.push(['GiB-hours used', formatNumber(used.gibHours)]);
  if (saved.gibHours) {
    figures.push([
      saved.gibHours < 0 ? 'GiB-hours added' : 'GiB-hours saved',
      `${formatNumber(Math.abs(saved.gibHours))} (${formatPercent(Math.abs(saved.gibHours) / requested.gibHours)})`,
    ]);
  }
  if (requested.gibHours || requested.reservedCoreHours)
    figures.push(['Jobs killed and retried', formatShare(killedShare)]);
  const notes = [...warnings, ...describeNotes(advice, MAX_DETAILED)];
  return renderReport({
    title: 'What your jobs should request',
    subtitle: describeSaving(advice).join(' '),
    sections: [
      { figures },
      ...(plotted.length ? [savingPlot(plotted, nameShortener(applications))] : []),
      ...advised.slice(0, MAX_DETAILED).map(applicationSection),
      ...notes.map((note, i) => ({ title: i ? undefined : 'Notes', note })),
      { title: 'How the saving was measured', note: METHOD },
    ],
  });
}

function savingPlot(applications: ApplicationAdvice[], shorten: (name: string) => string): Section {
  const bars = applications.flatMap(({ requested, saved, used }, row) =>
    [requested.gibHours, requested.gibHours - saved.gibHours, used.gibHours].map((gibHours, i) => ({
      row,
      gibHours,
      kind: Object.keys(COLOURS)[i],
    })),
  );
  // A name takes at most 30% of the plot's width, and keeps its end.
  const label = (row: number, width: number): string =>
    shorten(applications[row]!.name).replace(
      new RegExp(`^..+(.{${Math.floor((0.3 * width) / CHARACTER_PX)}})$`, 'u'),
      '…$1',
    );
  return {
    title: 'Memory held by the largest applications',
    note: 'Grey is what was requested, blue what the replay allocated, and green what was used.',
    plot: (plot, width) => ({
      height: 70 + 44 * applications.length,
      marginLeft: 40 + CHARACTER_PX * Math.max(...applications.map((_, row) => label(row, width).length)),
      x: { label: 'GiB-hours', grid: true, tickSpacing: 100 },
      y: { axis: null, domain: Object.keys(COLOURS) },
      fy: { label: null, tickFormat: (row: number) => label(row, width), padding: 0.2 },
      color: { domain: Object.keys(COLOURS), range: Object.values(COLOURS) },
      marks: [plot.barX(bars, { x: 'gibHours', y: 'kind', fy: 'row', fill: 'kind' })],
    }),
  };
}

function applicationSection(application: ApplicationAdvice): Section {
  return { title: application.name, note: describeApplication(application), ...applicationTable(application) };
}
