import type { Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { RefusedError, unlessMissing, type StagedFile } from 'mapek/plugin';

/** Throws a `RefusedError` if an input is not as it was submitted. Call it after copying the file, too. */
export async function checkUnchanged(file: StagedFile): Promise<void> {
  if (file.modifiedMs !== undefined) checkStats(file, await stat(file.source).catch(unlessMissing));
}

/** As `checkUnchanged`, for a caller that has the file's stats. */
export function checkStats({ source, bytes, modifiedMs }: StagedFile, stats: Stats | undefined): void {
  if (modifiedMs === undefined) return;
  if (stats?.size === bytes && stats?.mtimeMs === modifiedMs) return;
  throw new RefusedError(`the input ${source} has ${stats ? 'changed' : 'been deleted'} since the job was submitted`);
}
