import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import {
  InputError,
  isObjectUrl,
  type InputFile,
  type Inputs,
  type Job,
  type ObjectStore,
  type Workspace,
} from 'mapek/plugin';
import { RemoteFiles } from './remote-files.js';

/** Adds inputs and outputs in object stores to a workspace, which itself sees only local files. */
export function withObjectStores(workspace: Workspace, stores: readonly ObjectStore[]): Workspace {
  const remote = new RemoteFiles(stores);

  async function inputsOf(job: Job): Promise<Inputs> {
    const { application } = job;
    await remote.checkDestinations(job).catch(locatedAt('outputs'));
    const entries = Object.entries(application.inputs ?? {}).map(
      ([input, given]) => [input, [given].flat().filter((source) => typeof source === 'string')] as const,
    );
    if (!entries.some(([, patterns]) => patterns.some(isObjectUrl))) return workspace.inputsOf(job);

    const paths = entries.map(
      ([input, patterns]) => [input, patterns.filter((pattern) => !isObjectUrl(pattern))] as const,
    );
    const inputs = {
      ...(await workspace.inputsOf({ ...job, application: { ...application, inputs: Object.fromEntries(paths) } })),
    };
    for (const [input, patterns] of entries) {
      const objects = await remote.findAll(patterns.filter(isObjectUrl)).catch(locatedAt('inputs', input));
      inputs[input] = [
        ...(inputs[input] ?? []),
        ...new Map<string, InputFile>(objects.map((file) => [file.source, file])).values(),
      ];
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
