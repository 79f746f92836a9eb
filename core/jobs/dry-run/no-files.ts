import type { Workspace } from '../execute/workspace.js';

/** For jobs that are only simulated: they read no file, and every output is taken to be there. */
export const noFiles: Workspace = {
  directoryOf: ({ directory = '.' }) => directory,
  folderOf: (jobId, attempt) => `${jobId}/attempt-${attempt}`,
  inputsOf: async () => ({}),
  outputsOf: async () => ({ outputs: [], missing: [] }),
  logOf: async () => '',
};
