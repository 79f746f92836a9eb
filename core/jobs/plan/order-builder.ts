import { fill, fillCommand, type Job, type TemplateValues, type Values } from '../../../descriptors/index.js';
import { sizeOf, type Configuration } from '../../knowledge/configuration.js';
import type { Limits } from './limits.js';
import { finishedParts, partOutputs, type JobState } from '../../knowledge/job-state.js';
import type { Launcher, Order, PartOrder, StagedFile } from '../../knowledge/order.js';
import type { InputFile, Inputs, Workspace } from '../execute/workspace.js';

interface Decision {
  configuration: Configuration;
  limits: Limits;
  inputs: Inputs;
}

/** Writes the order for a job's next attempt. */
export class Ordering {
  constructor(
    private readonly workspace: Workspace,
    private readonly launchers: readonly Launcher[],
  ) {}

  /** The parts that have not yet succeeded. */
  work(state: JobState, decision: Decision): Order {
    const { configuration, inputs } = decision;
    const { job } = state.descriptor;
    const { command = [], resumeCommand, split, outputs = [], launch } = job.application;
    const { nodes, splits = 1 } = sizeOf(configuration);
    const shares = split ? deal(inputs[split.over] ?? [], splits) : [undefined];
    const finished = new Set(finishedParts(state).map(({ index }) => index));
    const indices = [...shares.keys()].filter((index) => !finished.has(index));

    // Only a run that was cut short has left work to go on from.
    const last = state.attempts.findLast(({ parts }) => parts.some(({ runtimeS }) => runtimeS !== undefined));
    const wasCutShort = last?.parts.every(({ status }) => /^(succeeded|timeout|out-of-memory)$/.test(status));
    const resumed = resumeCommand && wasCutShort ? last : undefined;

    const parts = indices.map((index) => {
      const files = split ? { ...inputs, [split.over]: shares[index]! } : inputs;
      const part = this.part(job, index, resumed ? resumeCommand! : command, configuration.parameters, files);
      return { ...part, command: this.launched(state, part, configuration.parameters) };
    });
    return {
      ...this.frame(state, decision, outputs),
      keepsWork: resumeCommand && true,
      resumes: resumed && { token: resumed.order.token, folder: resumed.order.folder },
      nodes,
      launch: launch === 'mpi' ? 'mpi' : 'single',
      parts,
    };
  }

  /** A study's last step, on one node, with the parts' outputs as `${outputs}`. */
  merge(state: JobState, decision: Decision): Order {
    const { job } = state.descriptor;
    const { over, merge } = job.application.split!;
    const outputs = partOutputs(state).map(({ name, path, bytes }) => ({ source: path, name, bytes }));
    const files = { ...decision.inputs, [over]: [], outputs };
    const parts = [this.part(job, 0, merge!.command, decision.configuration.parameters, files)];
    return { ...this.frame(state, decision, merge!.outputs ?? []), nodes: 1, launch: 'single', parts };
  }

  private frame(
    { id, owner, attempts, descriptor: { job } }: JobState,
    { configuration, limits }: Decision,
    outputs: string[],
  ): Omit<Order, 'nodes' | 'launch' | 'parts'> {
    const { parameters } = configuration;
    const { vcpus, gpus } = sizeOf(configuration);
    const resource = job.resources.find(({ name }) => name === configuration.resource)!;
    const fillings = { ...parameters, directory: this.workspace.directoryOf(job) };
    const env = Object.entries(job.application.env ?? {}).map(([name, value]) => [name, fill(String(value), fillings)]);
    const siteEnv = Object.entries(resource.env ?? {}).map(([name, value]) => [name, String(value)]);
    return {
      token: `mapek-${id}-${attempts.length + 1}`,
      name: job.application.name,
      owner,
      folder: this.workspace.folderOf(id, attempts.length + 1),
      resource,
      parameters,
      vcpus,
      gpus,
      memoryGib: limits.memoryGib,
      timeLimitS: limits.timeS,
      container: job.application.container,
      env: Object.fromEntries([...siteEnv, ...env]) as Record<string, string>,
      // One list of patterns serves all parts: each has a folder of its own.
      outputs: outputs.map((pattern) => fill(pattern, { ...parameters, part: '*' })),
    };
  }

  private part(job: Job, index: number, template: string[], parameters: Values, files: Inputs): PartOrder {
    // A file called `-x` must not become an option.
    const argumentOf = ({ name }: InputFile): string => (name.startsWith('-') ? `./${name}` : name);
    const lists = Object.fromEntries(Object.entries(files).map(([input, list]) => [input, list.map(argumentOf)]));
    const fillings: TemplateValues = {
      ...parameters,
      ...lists,
      part: index,
      directory: this.workspace.directoryOf(job),
    };
    const staged = new Map<string, StagedFile>();
    for (const { source, name } of Object.values(files).flat()) staged.set(name, { source, name });
    return { index, command: fillCommand(template, fillings), inputs: [...staged.values()] };
  }

  private launched(
    { id, attempts, descriptor }: JobState,
    { index, command }: PartOrder,
    parameters: Values,
  ): string[] {
    const { application, environments = [] } = descriptor.job;
    const launcher = this.launchers.find(({ name }) => name === application.launch);
    const names = Object.keys(environments.find(({ name }) => name === application.launch)?.parameters ?? {});
    const settings = Object.fromEntries(names.map((name) => [name, parameters[name]!]));
    const run = { jobId: id, attempt: attempts.length + 1, part: index };
    return launcher ? launcher.wrap(command, settings, parameters, run) : command;
  }
}

/** Cuts files into runs of about equal bytes, none empty. They keep their order, so merged results do too. */
export function deal(files: readonly InputFile[], parts: number): InputFile[][] {
  const weightOf = ({ bytes }: InputFile): number => bytes + 1;
  let left = files.reduce((sum, file) => sum + weightOf(file), 0);
  let next = 0;
  return Array.from({ length: parts }, (_, part) => {
    const [first, fair, last] = [next, left / (parts - part), files.length - (parts - part - 1)];
    let taken = 0;
    while (next < last && (next === first || part === parts - 1 || taken + weightOf(files[next]!) / 2 <= fair)) {
      taken += weightOf(files[next++]!);
    }
    left -= taken;
    return files.slice(first, next);
  });
}
