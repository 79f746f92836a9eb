import type { SingleBar } from 'cli-progress';

const QUIET_MS = 1000;
const LOG_EVERY_MS = 5000;

/** Shows a bar on standard error once `work` has run for a second. Without a terminal, prints a line every 5 s. */
export async function withProgress<T>(work: (onProgress: (share: number) => void) => Promise<T>): Promise<T> {
  const bar = process.stderr.isTTY ? await newBar() : undefined;
  let dueMs = performance.now() + (bar ? QUIET_MS : LOG_EVERY_MS);
  let most = 0;
  try {
    return await work((share) => {
      most = Math.max(most, share);
      if (performance.now() < dueMs || share === 1) return;
      if (!bar) {
        console.error(`${Math.floor(100 * most)}% done`);
        dueMs += LOG_EVERY_MS;
      } else if (bar.isActive) bar.update(1000 * most);
      else bar.start(1000, 1000 * most);
    });
  } finally {
    bar?.stop();
  }
}

async function newBar(): Promise<SingleBar> {
  const { SingleBar } = (await import('cli-progress')).default;
  return new SingleBar({
    format: '{bar} {percentage}%, about {eta_formatted} left',
    barCompleteChar: '█',
    barIncompleteChar: '░',
    clearOnComplete: true,
    // Leaves the terminal's modes alone, so that an interrupt has nothing to restore.
    linewrap: true,
    etaBuffer: 100,
  });
}
