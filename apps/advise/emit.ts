import { pluralize } from '../../core/index.js';
import { didYouMean, InputError, quoted } from '../../descriptors/index.js';
import { slurmLimit } from '../../plugins/readers/index.js';
import type { Advice, ApplicationAdvice } from './advice.js';
import { describeFormulas } from './summary.js';

type Advised = ApplicationAdvice & Required<Pick<ApplicationAdvice, 'advised'>>;

/** A retry gets this many times the advice where the log has no larger request. */
const RETRY_FACTOR = 2;
const EMITTERS = { sbatch, nextflow, snakemake };

export type SettingsFormat = keyof typeof EMITTERS;

/** The advice as lines for job scripts, a Nextflow configuration or a Snakemake profile. */
export function emitSettings({ applications }: Advice, format: SettingsFormat): string {
  if (!Object.hasOwn(EMITTERS, format)) {
    throw new InputError(`there are no settings for ${quoted(format)}${didYouMean(format, Object.keys(EMITTERS))}`);
  }
  const advised = applications.filter((application): application is Advised => Boolean(application.advised));
  return `${EMITTERS[format](advised).join('\n')}\n`;
}

const mib = (gib: number): number => Math.ceil(gib * 1024);
const minutes = (seconds: number): number => Math.ceil(seconds / 60);

/** Text from a log, for a comment: with no line break, and no backslash, with which Groovy could make one. */
const commentText = (text: string): string => text.replace(/[\p{C}\p{Zl}\p{Zp}\\]/gu, '?');

function comments(mark: string, application: Advised): string[] {
  const lines = [
    `"${application.name}": ${pluralize(application.jobs, 'job')}`,
    ...describeFormulas(application).map((formula) => `Or by input: ${formula}`),
    ...(application.note ? [`Note: ${application.note}`] : []),
  ];
  return lines.map((line) => `${mark} ${commentText(line)}`);
}

/** Only a cut is written: with several tasks, restating the cores as cores for each task would multiply them. */
const fewerCores = ({ requested, advised }: Advised): number | undefined =>
  advised.cores! < requested.cores! ? advised.cores : undefined;

function sbatch(applications: Advised[]): string[] {
  const blocks = applications.flatMap((application) => {
    const { memoryGib, timeS } = application.advised;
    const cores = fewerCores(application);
    const flags = [
      cores && `--cpus-per-task=${cores}`,
      memoryGib && `--mem=${mib(memoryGib)}M`,
      timeS && `--time=${slurmLimit(timeS)}`,
    ];
    return ['', ...comments('#', application), ...flags.flatMap((flag) => (flag ? `#SBATCH ${flag}` : []))];
  });
  return [
    "# From mapek advise. Put each block in its job's script, in place of the lines that set the same things.",
    '# --mem also replaces --mem-per-cpu, and --cpus-per-task is for a job with one task.',
    '# Slurm cannot retry with other limits: submit a job that is killed again with its old request.',
    ...blocks,
  ];
}

function nextflow(applications: Advised[]): string[] {
  const blocks = applications.flatMap((application) => {
    const { largest, advised } = application;
    const directive = (key: 'memoryGib' | 'timeS', label: string, format: (amount: number) => string): string[] => {
      const [first, old = 0] = [advised[key], largest.requested[key]];
      if (!first) return [];
      const retry = Math.max(old >= first ? old : RETRY_FACTOR * first, largest.used[key] ?? 0);
      return [`${label} = { task.attempt == 1 ? ${format(first)} : ${format(retry)} }`];
    };
    const cores = fewerCores(application);
    const settings = [
      ...(cores ? [`cpus = ${cores}`] : []),
      ...directive('memoryGib', 'memory', (gib) => `${mib(gib)}.MB`),
      ...directive('timeS', 'time', (seconds) => `${minutes(seconds)}.min`),
      // A program that sizes its heap from `task.memory` fails with an exit status of its own, so any failure is retried.
      "errorStrategy = { task.attempt == 1 ? 'retry' : 'finish' }",
      'maxRetries = 1',
    ];
    return [
      ...comments('//', application),
      `withName: '${processSelector(application)}' {`,
      ...settings.map((line) => `    ${line}`),
      '}',
    ];
  });
  return [
    '// From mapek advise. Use it with: nextflow run PIPELINE -c THIS_FILE',
    '// A task that fails is tried once more, with the largest of its old requests.',
    'process {',
    ...blocks.map((line) => `    ${line}`),
    '}',
  ];
}

/** A regular expression in a Groovy string. A code point is text in both. */
function processSelector({ name, group }: Advised): string {
  // A cluster's log has a task of `WORKFLOW:ALIGN` as `nf-WORKFLOW_ALIGN_(tag)`.
  const process = /^nf-(.+?)(?:_\(.*)?$/s.exec(name)?.[1];
  const selector = (process ?? name).replace(/[^\w:]/gu, (sign) =>
    group && sign === '*' ? '.*' : `\\\\x{${sign.codePointAt(0)!.toString(16)}}`,
  );
  return process ? selector.replaceAll('_', '[_:]') : selector;
}

function snakemake(applications: Advised[]): string[] {
  const threads: string[] = [];
  const resources: string[] = [];
  const skipped: string[] = [];
  const rules = new Set<string>();
  for (const application of applications) {
    // A cluster's log has a rule's jobs as `snakejob.RULE.12.sh`, and a benchmark's file may be `RULE_SAMPLE.tsv`.
    const rule = application.name.replace(/^snakejob\.(\w+)\..*/, '$1').replace(/^\*[-_.]|[-_.]\*$/g, '');
    if (!/^[A-Za-z_]\w*$/.test(rule) || rules.has(rule)) {
      skipped.push(`# Left out, as it does not name one rule: "${commentText(application.name)}"`);
      continue;
    }
    rules.add(rule);
    // A profile replaces the rule's own request for all of its jobs, with no retry.
    const { advised, used, largest } = application;
    const [memoryGib, timeS] = (['memoryGib', 'timeS'] as const).map((key) =>
      largest.used[key]! > Math.max(advised[key] ?? 0, used[key] ?? 0) ? undefined : advised[key],
    );
    const cores = fewerCores(application);
    const settings = [memoryGib && `mem_mb=${mib(memoryGib)}`, timeS && `runtime=${minutes(timeS)}`].filter(Boolean);
    if (cores) threads.push(`  - "${rule}=${cores}"`);
    if (settings.length)
      resources.push(...comments('  #', application), ...settings.map((setting) => `  - "${rule}:${setting}"`));
    else skipped.push(...comments('#', application));
  }
  return [
    '# From mapek advise. Save it as FOLDER/config.yaml, and use it with: snakemake --profile FOLDER',
    '# These values are the same for every attempt: run a job that is killed again without the profile.',
    ...skipped,
    ...(threads.length ? ['set-threads:', ...threads] : []),
    ...(resources.length ? ['set-resources:', ...resources] : []),
    // A profile must be a mapping, if only an empty one.
    ...(threads.length + resources.length ? [] : ['{}']),
  ];
}
