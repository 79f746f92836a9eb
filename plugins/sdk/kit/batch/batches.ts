import type { Order, PartOrder } from 'mapek/plugin';
import { commandLine, quoted } from '../shell.js';
import type { Sighting } from './scheduler.js';

/** The parts of an order that go to the scheduler as one job. Its name holds the token, as ids are used again. */
export interface Batch {
  name: string;
  parts: PartOrder[];
}

export type BatchHandle = {
  /** The scheduler's id for each batch. */
  ids: string[];
  /** Kept, as the option may change while the attempt runs. */
  arraySize: number;
  submittedAtS?: number;
  transferS?: number;
};

export function batchesOf({ token, parts }: Order, arraySize: number): Batch[] {
  return Array.from({ length: Math.ceil(parts.length / arraySize) }, (_, i) => ({
    name: i ? `${token}_${i}` : token,
    parts: parts.slice(i * arraySize, (i + 1) * arraySize),
  }));
}

export const logOf = ({ name }: Batch, task: string | number): string => `${name}.${task}.log`;

/** Tasks count from 1 with no gaps, as Grid Engine needs. The script turns them into the parts' own numbers. */
export function jobScript(folder: string, { parts }: Batch, task: string): string {
  return [
    '#!/bin/sh',
    `set -- ${commandLine(parts.map(({ index }) => index))}`,
    ...(parts.length > 1 ? [`shift $((${task} - 1))`] : []),
    `exec sh ${quoted(`${folder}/run.sh`)} "$1"`,
    '',
  ].join('\n');
}

/** Finds sightings by a batch's name and a task's number. */
export function indexOf(sightings: readonly Sighting[]): (name: string, task: number) => Sighting[] {
  const index = new Map<string, Sighting[]>();
  for (const sighting of sightings) {
    const key = `${sighting.name} ${sighting.task ?? 1}`;
    index.set(key, [...(index.get(key) ?? []), sighting]);
  }
  return (name, task) => index.get(`${name} ${task}`) ?? [];
}
