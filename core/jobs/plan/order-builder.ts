import {
  fill,
  fillCommand,
  InputError,
  isObjectUrl,
  sharedDefinitions,
  splitObjectUrl,
} from '../../../descriptors/index.js';
import type { Job, TemplateValues, Values } from '../../../descriptors/index.js';
import type { Claim } from '../../knowledge/claim.js';
import type { Configuration } from '../../knowledge/configuration.js';
import { finishedParts, finishedWork, keptAttempts, LIMIT_KINDS, partOutputs } from '../../knowledge/job-state.js';
import type { Assignment, JobState } from '../../knowledge/job-state.js';
import type { InputFile, Inputs, Order, PartOrder, StagedFile } from '../../knowledge/order.js';
import { offersMore } from '../analyze/retry-analyzers.js';
import { coresOf, fitsWithin, sizeOf } from '../cost.js';
import type { BackendFor } from '../execute/backend.js';
import { maxAttempts, maximizedLimits } from '../execute/retries.js';
import type { Workspace } from '../execute/workspace.js';
import { slotClaim } from './caps.js';
import type { Limits } from './limits.js';
import type { Candidate } from './plan.js';
import type { Analysis, Ranking } from './plan-phase.js';

/** How an environment, such as Spark, starts a command. A job chooses one by name with `launch`. */
export interface Launcher {
  name: string;
  /**
   * The command to run once, on the first node. `settings` are the environment's own parameters. `run` says whose command
   * it is, for a launcher that has to find its work again in another system.
   */
  wrap(
    command: string[],
    settings: Values,
    parameters: Values,
    run?: { jobId: string; attempt: number; part: number },
  ): string[];
}

export interface OrderBuilderDeps {
  workspace: Workspace;
  launchers: readonly Launcher[];
  backendFor: BackendFor;
  jobsPerOwner?: number;
}

interface OrderSpec {
  configuration: Configuration;
  limits: Limits;
  inputs: Inputs;
}

const NODE_SIZE = ['vcpus', 'memoryGib', 'gpus'];

/** Turns a candidate into the assignment of a job's next attempt: the backend's order, and the claims. */
export class OrderBuilder {
  constructor(private readonly deps: OrderBuilderDeps) {}

  assignment(
    state: JobState,
    { observation, retryGrids, ranked, evaluator }: Analysis & Ranking,
    candidate: Candidate,
  ): Assignment {
    const { configuration, limits, runtimeS, utility, runs, experiment } = candidate;
    const [size, resource] = [sizeOf(configuration), evaluator.resourceOf(configuration)];
    const { inputs = {} } = observation;
    const [{ job }, finished] = [state.descriptor, finishedWork(state)];
    const order = finished
      ? this.merge(state, {
          configuration: withValuesOfParts(configuration, finished.configuration, job),
          limits,
          inputs,
        })
      : this.work(state, { configuration, limits, inputs });

    const { jobsPerOwner, backendFor } = this.deps;
    const memoryShare = Math.min(1, limits.memoryGib! / size.memoryGib!);
    const claims = [
      ...candidate.claims.map((claim) =>
        claim.scalesWithMemory && memoryShare < 1 ? { ...claim, amount: claim.amount * memoryShare } : claim,
      ),
      ...(jobsPerOwner === undefined ? [] : [slotClaim(jobsPerOwner, state.owner)]),
      ...resource.caps.map(({ title, days, resource: where, left, ...claim }) => {
        const worstCase = resource.worstCase({ ...size, splits: order.parts.length }, limits.timeS ?? 0, claim.measure);
        return { ...claim, amount: Math.min(worstCase, claim.limit), queues: true };
      }),
    ];
    const isElsewhere = ({ configuration: other }: Candidate): boolean =>
      other.resource !== configuration.resource || coresOf(sizeOf(other)) < coresOf(size);
    const leastLoss = ranked.reduce((least, { loss }) => Math.min(least, loss), Infinity);
    const waves = Math.ceil((size.splits ?? 1) / resource.parallelParts(size));
    const maximized = maximizedLimits(state);
    const lowered = (maxAttempts(job) > 1 ? LIMIT_KINDS : []).filter(
      (kind) =>
        evaluator.isLowered(candidate, kind) ||
        (!maximized.includes(kind) &&
          offersMore({ configuration, kind, limit: limits[kind] ?? Infinity }, retryGrids, observation)),
    );
    return {
      kind: finished ? 'merge' : 'work',
      backend: backendFor(order.resource)?.name ?? '',
      rents: resource.state.rents,
      configuration,
      order,
      claims: combined(claims),
      estimate: finished ? undefined : { runtimeS, utility, runs, experiment, leastLoss, waves },
      safest: experiment ? ranked.find((other) => !other.experiment)?.configuration : undefined,
      loweredLimits: lowered.length ? lowered : undefined,
      isMovable: ranked.some(isElsewhere),
    };
  }

  /** The parts that have not yet succeeded. */
  private work(state: JobState, spec: OrderSpec): Order {
    const { configuration, inputs } = spec;
    const { job } = state.descriptor;
    const { command = [], resumeCommand, split, outputs = [], launch } = job.application;
    const { nodes, splits = 1 } = sizeOf(configuration);
    const shares = split ? partitionFiles(inputs[split.over] ?? [], splits) : [undefined];
    const finished = new Set(finishedParts(state).map(({ index }) => index));
    const indices = [...shares.keys()].filter((index) => !finished.has(index));

    // Only a run that was killed at a limit has left work to resume.
    const last = keptAttempts(state).findLast(({ parts }) => parts.some(({ runtimeS }) => runtimeS !== undefined));
    const wasCutShort = last?.parts.every(({ status }) => /^(succeeded|timeout|out-of-memory)$/.test(status));
    const resumed = resumeCommand && wasCutShort ? last : undefined;

    const parts = indices.map((index) => {
      const files = split ? { ...inputs, [split.over]: shares[index]! } : inputs;
      const part = this.part(state, index, resumed ? resumeCommand! : command, configuration.parameters, files);
      return { ...part, command: this.launched(state, part, configuration.parameters) };
    });
    return {
      ...this.commonFields(state, spec),
      ...outputFields(outputs, configuration.parameters, Boolean(split)),
      keepsWork: resumeCommand && true,
      resumes: resumed && { token: resumed.order.token, folder: resumed.order.folder },
      nodes,
      launch: launch === 'mpi' ? 'mpi' : 'single',
      parts,
    };
  }

  /** A study's last step, on one node, with the parts' outputs as `${outputs}`. */
  private merge(state: JobState, spec: OrderSpec): Order {
    const { job } = state.descriptor;
    const { over, merge } = job.application.split!;
    const outputs = partOutputs(state).map(({ name, path, bytes }) => ({ source: path, name, bytes }));
    const files = { ...spec.inputs, [over]: [], outputs };
    const parts = [this.part(state, 0, merge!.command, spec.configuration.parameters, files)];
    return {
      ...this.commonFields(state, spec),
      ...outputFields(merge!.outputs ?? [], spec.configuration.parameters, false),
      isMerge: true,
      nodes: 1,
      launch: 'single',
      parts,
    };
  }

  private commonFields(
    { id, owner, attempts, descriptor: { job } }: JobState,
    { configuration, limits }: OrderSpec,
  ): Omit<Order, 'nodes' | 'launch' | 'parts' | 'outputs'> {
    const { parameters } = configuration;
    const { vcpus, gpus } = sizeOf(configuration);
    const resource = job.resources.find(({ name }) => name === configuration.resource)!;
    const values = { ...parameters, directory: this.deps.workspace.directoryOf(job) };
    const env = Object.entries(job.application.env ?? {}).map(([name, value]) => [name, fill(String(value), values)]);
    const siteEnv = Object.entries(resource.env ?? {}).map(([name, value]) => [name, String(value)]);
    return {
      token: `mapek-${id}-${attempts.length + 1}`,
      name: job.application.name,
      owner,
      folder: this.deps.workspace.folderOf(id, attempts.length + 1),
      resource,
      parameters,
      vcpus,
      gpus,
      memoryGib: limits.memoryGib,
      timeLimitS: limits.timeS,
      container: job.application.container,
      env: Object.fromEntries([...siteEnv, ...env]) as Record<string, string>,
    };
  }

  private part(state: JobState, index: number, template: string[], parameters: Values, files: Inputs): PartOrder {
    const { job } = state.descriptor;
    // A file called `-x` must not become an option.
    const argumentOf = ({ name }: InputFile): string => (name.startsWith('-') ? `./${name}` : name);
    const lists = Object.fromEntries(Object.entries(files).map(([input, list]) => [input, list.map(argumentOf)]));
    const values: TemplateValues = {
      ...parameters,
      ...lists,
      part: index,
      directory: this.deps.workspace.directoryOf(job),
    };
    const staged = new Map<string, StagedFile>();
    const downloads = `${this.deps.workspace.folderOf(state.id, state.attempts.length + 1)}/downloads`;
    for (const file of Object.values(files).flat()) {
      staged.set(file.name, file.url ? { ...file, source: `${downloads}/${file.name}` } : file);
    }
    return { index, command: fillCommand(template, values), inputs: [...staged.values()] };
  }

  private launched(
    { id, attempts, descriptor }: JobState,
    { index, command }: PartOrder,
    parameters: Values,
  ): string[] {
    const { application, environments = [] } = descriptor.job;
    const launcher = this.deps.launchers.find(({ name }) => name === application.launch);
    const names = Object.keys(environments.find(({ name }) => name === application.launch)?.parameters ?? {});
    const settings = Object.fromEntries(names.map((name) => [name, parameters[name]!]));
    const run = { jobId: id, attempt: attempts.length + 1, part: index };
    return launcher ? launcher.wrap(command, settings, parameters, run) : command;
  }
}

/** A merge has a resource and a node of its own. In all else, its command sees the values that the parts ran with. */
function withValuesOfParts({ resource, parameters }: Configuration, parts: Configuration, job: Job): Configuration {
  const names = ['nodes', ...sharedDefinitions(job).map(({ name }) => name)];
  const kept = Object.entries(parts.parameters).filter(([name]) => names.includes(name) && !NODE_SIZE.includes(name));
  return { resource, parameters: { ...parameters, ...Object.fromEntries(kept) } };
}

/** Divides a job's outputs into patterns for the backend, and uploads. One list serves all parts, as each has a folder. */
function outputFields(templates: string[], parameters: Values, isStudy: boolean): Pick<Order, 'outputs' | 'uploads'> {
  const entries = templates.map((template) => {
    const { folder, path } = isObjectUrl(template) ? splitObjectUrl(template) : { folder: '', path: template };
    const pattern = fill(path, { ...parameters, part: '*' });
    return { folder: fill(folder, parameters), pattern, namesPart: path.includes('${part}') };
  });
  const files = entries.filter(({ pattern }) => pattern);
  // A URL that ends in a slash takes the files of all other entries.
  const uploads = entries.flatMap((entry) => {
    const sources = entry.pattern ? [entry] : files;
    const isPerPart = isStudy && !sources.every(({ namesPart }) => namesPart);
    return entry.folder ? { patterns: sources.map(({ pattern }) => pattern), folder: entry.folder, isPerPart } : [];
  });
  return { outputs: files.map(({ pattern }) => pattern), uploads: uploads.length ? uploads : undefined };
}

/** Partitions files into groups of about equal bytes, none empty. They keep their order, so merged results do too. */
function partitionFiles(files: readonly InputFile[], parts: number): InputFile[][] {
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

/** Two analyzers may claim the same thing. */
function combined(claims: Claim[]): Claim[] {
  const byName = new Map<string, Claim>();
  for (const claim of claims) {
    const { amount = 0, limit = Infinity } = byName.get(claim.name) ?? {};
    // JSON has no Infinity.
    const least = Math.min(limit, claim.limit, Number.MAX_VALUE);
    if (!fitsWithin(amount, { amount: claim.amount, limit: least }))
      throw new InputError(`needs more than the ${least} ${claim.name}`);
    byName.set(claim.name, { ...claim, amount: amount + claim.amount, limit: least });
  }
  return [...byName.values()];
}
