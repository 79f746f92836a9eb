import { errorMessage, InputError } from '../descriptors/index.js';

/** A plugin threw, hung or broke its contract. The message names the plugin, and only the calls that need it fail. */
export class PluginError extends Error {
  override readonly name = 'PluginError';
}

/** Names `culprit`, such as `the analyzer "licence"`, in an error. An `InputError` is the job's fault and is kept. */
export function blame(culprit: string, error: unknown): Error {
  if (error instanceof InputError || error instanceof PluginError) return error;
  return new PluginError(`${culprit} failed: ${errorMessage(error)}`, { cause: error });
}
