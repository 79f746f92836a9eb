import type { Order, PartOrder } from 'mapek/plugin';
import { commandLine, shellQuote } from '../shell.js';
import type { SchedulerJob } from './scheduler.js';

/** The longest application or owner in a job's name. Slurm stores 255 characters in all. */
const MAX_LABEL_LENGTH = 90;

/** The parts of an order that go to the scheduler as one job. */
export interface Batch {
  /** Unique for all time, unlike the scheduler's id, which may be reused. */
  key: string;
  /** The job's name: `KEY.APPLICATION.OWNER`. */
  name: string;
  parts: PartOrder[];
}

export type BatchHandle = {
  /** The scheduler's id for each batch that has been submitted. The others wait for the site's submit limit. */
  ids: string[];
  /** Stored, because the option and the site's limits may change while the attempt runs. */
  arraySize: number;
  /** The attempt's folder on the cluster. */
  folder?: string;
  submittedAtS?: number;
  transferS?: number;
};

export function splitIntoBatches({ token, name, owner, parts }: Order, arraySize: number): Batch[] {
  const labels = [encodeLabel(name ?? '', /[^\w-]/u), encodeLabel(owner ?? '', /[^\w.-]/u)].filter(Boolean);
  return Array.from({ length: Math.ceil(parts.length / arraySize) }, (_, i) => {
    const key = i ? `${token}_${i}` : token;
    return { key, name: [key, ...labels].join('.'), parts: parts.slice(i * arraySize, (i + 1) * arraySize) };
  });
}

/** Percent-encodes free text, and cuts it between characters. */
function encodeLabel(text: string, unsafe: RegExp): string {
  let label = '';
  for (const character of text) {
    const next = unsafe.test(character)
      ? Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&')
      : character;
    if (label.length + next.length > MAX_LABEL_LENGTH) break;
    label += next;
  }
  return label;
}

/** The names to ask the queue for. A job that format 1 stored is named by its key alone. */
export const jobNames = (batches: readonly Batch[]): Set<string> =>
  new Set(batches.flatMap(({ key, name }) => [key, name]));

export const batchKey = ({ name = '' }: SchedulerJob): string => name.split('.', 1)[0]!;

export const logFile = ({ key }: Batch, task: string | number): string => `${key}.${task}.log`;

/** Tasks count from 1 with no gaps, as Grid Engine requires. The script maps them to the parts' own numbers. */
export function jobScript(folder: string, { parts }: Batch, task: string): string {
  return [
    '#!/bin/sh',
    `set -- ${commandLine(parts.map(({ index }) => index))}`,
    ...(parts.length > 1 ? [`shift $((${task} - 1))`] : []),
    `exec sh ${shellQuote(`${folder}/run.sh`)} "$1"`,
    '',
  ].join('\n');
}

/** Returns a function that looks jobs up by batch and task. */
export function indexJobs(jobs: readonly SchedulerJob[]): (batch: Batch, task: number) => SchedulerJob[] {
  const index = new Map<string, SchedulerJob[]>();
  for (const job of jobs) {
    const key = `${batchKey(job)} ${job.task ?? 1}`;
    index.set(key, [...(index.get(key) ?? []), job]);
  }
  return ({ key }, task) => index.get(`${key} ${task}`) ?? [];
}
