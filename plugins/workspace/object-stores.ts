import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { filterInputs, InputError, isObjectUrl } from 'mapek/plugin';
import type { InputFile, Inputs, JobWithInputs, ObjectStore, Workspace } from 'mapek/plugin';
import { RemoteFiles } from './remote-files.js';

/** Adds inputs and outputs in object stores to a workspace, which itself sees only local files. */
export function withObjectStores(workspace: Workspace, stores: readonly ObjectStore[]): Workspace {
  const remote = new RemoteFiles(stores);

  async function inputsOf(job: JobWithInputs): Promise<Inputs> {
    await remote.checkDestinations(job).catch(locatedAt('outputs'));
    const inputs = { ...(await workspace.inputsOf(filterInputs(job, (entry) => !isObjectUrl(entry as string)))) };
    for (const [input, patterns] of Object.entries(job.application.inputs ?? {})) {
      const objects = await remote.findAll(patterns.filter(isObjectUrl)).catch(locatedAt('inputs', input));
      const distinct = new Map<string, InputFile>(objects.map((file) => [file.source, file]));
      if (distinct.size) inputs[input] = [...(inputs[input] ?? []), ...distinct.values()];
    }
    return inputs;
  }

  return {
    ...workspace,
    inputsOf,

    async checkInputs(order) {
      await remote.download(order);
      await workspace.checkInputs?.(order);
    },

    async outputsOf(order, part) {
      const found = await workspace.outputsOf(order, part);
      if (!order.uploads || found.missing.length || found.problem) return found;
      try {
        const matching = async (outputs: string[]): Promise<typeof found.outputs> =>
          (await workspace.outputsOf({ ...order, outputs }, part)).outputs;
        const urls = await remote.upload(order, part, matching);
        return { ...found, outputs: found.outputs.map((output) => ({ ...output, url: urls.get(output.path) })) };
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        return { ...found, problem: `an output could not be uploaded to ${error.message}` };
      }
    },

    async cleanUp(order, parts) {
      // The workspace compares its copies with the downloads, so those go last.
      const bytes = (await workspace.cleanUp?.(order, parts)) ?? 0;
      const downloads = order.parts.flatMap(({ inputs }) => inputs.filter(({ url }) => url));
      if (downloads.length === 0) return bytes;
      // An input that is also an output may be a link to its download.
      const outputs = new Set(parts.flatMap(({ outputs = [] }) => outputs.map(({ name }) => name)));
      const unused = downloads.filter(({ name }) => !outputs.has(name)).map(({ source }) => source);
      const paths = unused.length === downloads.length ? [join(order.folder, 'downloads')] : unused;
      for (const path of paths) await rm(path, { recursive: true, force: true });
      return (await workspace.cleanUp?.(order, parts)) ?? 0;
    },
  };
}

/** For `catch`: says which of the application's keys an `InputError` is about. */
const locatedAt =
  (...path: string[]) =>
  (error: unknown): never => {
    throw error instanceof InputError
      ? new InputError({ path: ['application', ...path], message: error.message })
      : error;
  };
