// A pipeline's steps expanded into tasks, as far as their samples are known. A task is run by one job.
import { fanOutOf, InputError, parentsOf, stepOrder, stepReferences } from '../../../descriptors/index.js';
import type { OutputReference, Pipeline } from '../../../descriptors/index.js';
import { formatNumber } from '../../format.js';
import type { InputFile } from '../../knowledge/order.js';
import type { JobView } from '../execute/job-view.js';
import { inputFilesError } from '../execute/workspace.js';
import { canonical } from '../identifiers.js';
import { describeNoMatch, outputsMatching } from '../monitor/inputs.js';
import type { PipelineRecord } from './pipeline-store.js';
import { groupBySample, hasDuplicates } from './samples.js';

export const MAX_TASKS = 20_000;

/** An input file, with how a job's descriptor names it. */
export interface NamedFile extends Pick<InputFile, 'name' | 'bytes' | 'modifiedMs' | 'etag'> {
  entry: string | Omit<OutputReference, 'input'>;
}

export interface Task {
  /** `STEP`, or `STEP/SAMPLE`. */
  key: string;
  step: StepNode;
  sample?: string;
  /** Its share of the step's `each` input, unless the step takes over its parent's samples. */
  files?: NamedFile[];
  job?: JobView;
  /** Why it has no job and will get none. */
  problem?: string;
}

export interface StepNode {
  name: string;
  parents: StepNode[];
  /** Where its samples come from, as the descriptor says. Missing for a step that runs once. */
  origin?: string;
  /** The parents with the same origin. A task reads only their task of its own sample, unless an input asks for `all`. */
  paired: Set<StepNode>;
  /** The parents that an input asks `all` of. */
  gathered: Set<StepNode>;
  /** By sample; a step that runs once has one under ''. Empty while the samples are not known. */
  tasks: Map<string, Task>;
  hasSucceeded: boolean;
  /** Why its samples cannot be found. */
  error?: InputError;
}

export type GraphSource = Pick<PipelineRecord, 'pipeline' | 'inputs' | 'tasks' | 'end'>;

export class PipelineGraph {
  /** Each comes after its parents. */
  readonly steps = new Map<string, StepNode>();
  readonly pipeline: Pipeline;
  readonly tasks: Task[] = [];

  /** `jobs` are by id. `predictSamples` gives the number of samples to assume where they are not known yet. */
  constructor(
    readonly source: GraphSource,
    private readonly jobs: ReadonlyMap<string, JobView> = new Map(),
    predictSamples?: (step: StepNode, graph: PipelineGraph) => number,
  ) {
    this.pipeline = source.pipeline;
    for (const name of stepOrder(this.pipeline)) {
      const parents = parentsOf(this.pipeline, name).map((parent) => this.steps.get(parent)!);
      const step: StepNode = {
        name,
        parents,
        paired: new Set(),
        gathered: new Set(),
        tasks: new Map(),
        hasSucceeded: false,
      };
      for (const { from, all } of stepReferences(this.pipeline, name))
        if (all) step.gathered.add(this.steps.get(from)!);
      this.steps.set(name, step);
      try {
        const unknown = (): [string][] =>
          Array.from({ length: predictSamples?.(step, this) ?? 0 }, (_, i) => [`?${i}`]);
        this.addTasks(step, this.samplesOf(step) ?? (source.end ? recordedSamples(source, name) : unknown()));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        step.error = error;
      }
    }
  }

  /** The tasks that have no job yet, and whose parents have succeeded. */
  ready(): Task[] {
    return this.tasks.filter(({ step, sample, job, problem }) => {
      const isDone = (parent: StepNode): boolean =>
        waitsForOwnSample(step, parent) ? parent.tasks.get(sample!)!.job?.status === 'succeeded' : parent.hasSucceeded;
      return !job && !problem && step.parents.every(isDone);
    });
  }

  /** The tasks of `parent` whose outputs `task` reads. */
  sourcesOf({ step, sample }: Task, parent: StepNode, all = false): Task[] {
    return step.paired.has(parent) && !all ? [parent.tasks.get(sample!)!] : [...parent.tasks.values()];
  }

  /** The matching outputs of tasks that have succeeded. Where two have one name, every name starts with its sample. */
  outputsOf(sources: readonly Task[], { from, files: pattern, into, input }: OutputReference): NamedFile[] {
    const found = sources.flatMap((task) =>
      outputsMatching(task.job!.outputs, pattern).map((output) => ({ task, output })),
    );
    if (!found.length) {
      const message = describeNoMatch(
        `the step "${from}"`,
        sources.flatMap(({ job }) => job!.outputs),
        pattern,
      );
      throw inputFilesError(input, message);
    }
    const isAmbiguous = hasDuplicates(found.map(({ output }) => output.name));
    return found.map(({ task, output: { name, bytes } }) => {
      const folder = [into, isAmbiguous && task.sample].filter(Boolean).join('/') || undefined;
      return {
        name: folder ? `${folder}/${name}` : name,
        bytes,
        entry: { from: task.job!.id, files: name, into: folder },
      };
    });
  }

  /** Returns nothing while the files to divide do not exist. */
  private samplesOf(step: StepNode): [sample?: string, files?: NamedFile[]][] | undefined {
    const { steps } = this.pipeline;
    const fanOut = fanOutOf(steps[step.name]!);
    if (!fanOut) return [[]];
    const references = stepReferences(this.pipeline, step.name).filter(({ input }) => input === fanOut.input);
    const parents = references.map(({ from }) => this.steps.get(from)!);
    const given = this.source.inputs[step.name]?.[fanOut.input] ?? [];
    const [first] = parents;
    const isShared = (parent: StepNode): boolean => parent.origin === first!.origin && haveSameSamples(parent, first!);
    if (
      first?.origin &&
      !given.length &&
      !fanOut.sample &&
      !references.some(({ all }) => all) &&
      parents.every(isShared)
    ) {
      step.origin = first.origin;
      return [...first.tasks.keys()].map((sample) => [sample]);
    }
    step.origin = canonical([[steps[step.name]!.application.inputs![fanOut.input]].flat(), fanOut.sample]);
    if (!parents.every(({ hasSucceeded }) => hasSucceeded)) return undefined;
    const files = [
      ...given.map((file) => ({ ...file, entry: entryFor(file) })),
      ...references.flatMap((reference, i) => this.outputsOf([...parents[i]!.tasks.values()], reference)),
    ];
    if (!files.length) throw new InputError({ path: ['each'], message: `the input "${fanOut.input}" has no files` });
    return [...groupBySample(files, fanOut.sample)];
  }

  private addTasks(step: StepNode, samples: [sample?: string, files?: NamedFile[]][]): void {
    if (this.tasks.length + samples.length > MAX_TASKS)
      throw new InputError({ path: ['each'], message: `a pipeline can have at most ${formatNumber(MAX_TASKS)} jobs` });
    for (const [sample, files] of samples) {
      const key = sample === undefined ? step.name : `${step.name}/${sample}`;
      const { id, problem } = (Object.hasOwn(this.source.tasks, key) && this.source.tasks[key]) || {};
      const job = id === undefined ? undefined : this.jobs.get(id);
      const task = { key, step, sample, files, job, problem: id && !job ? `its job ${id} has been removed` : problem };
      step.tasks.set(sample ?? '', task);
      this.tasks.push(task);
    }
    step.hasSucceeded = step.tasks.size > 0 && [...step.tasks.values()].every(({ job }) => job?.status === 'succeeded');
    for (const parent of step.origin ? step.parents : [])
      if (parent.origin === step.origin && haveSameSamples(step, parent)) step.paired.add(parent);
  }
}

export const waitsForOwnSample = (step: StepNode, parent: StepNode): boolean =>
  step.paired.has(parent) && !step.gathered.has(parent);

/** For a pipeline that has ended, whose samples came from a job that has been removed. */
const recordedSamples = ({ tasks }: GraphSource, step: string): [string][] =>
  Object.keys(tasks).flatMap((key) => (key.startsWith(`${step}/`) ? [[key.slice(step.length + 1)] as [string]] : []));

const haveSameSamples = (a: StepNode, b: StepNode): boolean =>
  a.tasks.size === b.tasks.size && [...a.tasks.keys()].every((sample) => b.tasks.has(sample));

/** A path or URL that is staged under the file's name: as in rsync, `/./` says where that name begins. */
function entryFor({ source, url = source, name }: InputFile): string {
  return url.endsWith(`/${name}`) ? `${url.slice(0, -name.length)}./${name}` : url;
}
