// The process that runs one attempt. It outlives the controller, and leaves each part's outcome in the folder.
import { mkdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { leaveNote, partFolder, readNote } from './folder.js';
import { isCancelled, runPart } from './part.js';
import { nameOf } from './processes.js';

async function supervise(folder: string): Promise<void> {
  const brief = (await readNote(folder, 'order.json'))!;
  const isOurs = await leaveNote(folder, 'claim.json', { host: hostname(), supervisor: nameOf(process.pid) });
  // Closing the channel tells the backend that the folder is claimed.
  if (process.connected) process.disconnect();
  if (!isOurs) return;

  const { order, abreast } = brief;
  const queue = order.parts.values();
  const work = async (): Promise<void> => {
    for (const part of queue) {
      const home = partFolder(order, part.index);
      await mkdir(home, { recursive: true });
      const outcome = isCancelled(order)
        ? { status: 'cancelled' as const }
        : await runPart(brief, part).catch(({ message }: Error) => ({ status: 'failed' as const, reason: message }));
      await leaveNote(home, 'outcome.json', { index: part.index, ...outcome });
    }
  };
  await Promise.all(Array.from({ length: abreast }, work));
}

void supervise(process.argv[2]!);
