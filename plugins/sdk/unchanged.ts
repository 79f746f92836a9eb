import { stat } from 'node:fs/promises';
import { RefusedError, unlessMissing, type StagedFile } from 'mapek/plugin';

/** Throws a `RefusedError` if an input is not as it was submitted. Call it after copying the file, too. */
export async function checkUnchanged({ source, bytes, modifiedMs }: StagedFile): Promise<void> {
  if (modifiedMs === undefined) return;
  const stats = await stat(source).catch(unlessMissing);
  if (stats?.size === bytes && stats?.mtimeMs === modifiedMs) return;
  throw new RefusedError(`the input ${source} has ${stats ? 'changed' : 'been deleted'} since the job was submitted`);
}
