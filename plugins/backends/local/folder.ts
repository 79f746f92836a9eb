import { randomUUID } from 'node:crypto';
import { link, open, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Order, PartReport } from 'mapek/plugin';
import type { ProcessName } from './processes.js';

/** What the backend and an attempt's supervisor tell each other, a file for each. */
interface Notes {
  'order.json': Brief;
  'claim.json': Claim;
  'cancel.json': true;
  'running.json': ProcessName;
  'outcome.json': PartReport;
}

/** Whoever leaves this runs the attempt. With no supervisor, it was withdrawn and nobody may. */
export type Claim = { host: string; supervisor?: ProcessName };

export interface Brief {
  order: Order;
  /** How many parts may run at once. */
  abreast: number;
  linksInputs: boolean;
}

export const partFolder = ({ folder }: { folder: string }, index: number): string => join(folder, `part-${index}`);

/** Writes a note whole and durably, unless it is there already. Says whether it did. */
export async function leaveNote<N extends keyof Notes>(folder: string, name: N, note: Notes[N]): Promise<boolean> {
  const draft = join(folder, `.${randomUUID()}`);
  const file = await open(draft, 'w', 0o600);
  try {
    await file.writeFile(JSON.stringify(note));
    await file.sync();
    await link(draft, join(folder, name));
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  } finally {
    await file.close();
    await rm(draft);
  }
}

export async function readNote<N extends keyof Notes>(folder: string, name: N): Promise<Notes[N] | undefined> {
  try {
    return JSON.parse(await readFile(join(folder, name), 'utf8')) as Notes[N];
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}
