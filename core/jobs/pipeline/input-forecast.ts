// The size of each task's inputs: measured where the files exist, and otherwise predicted.
import { fanOutOf, stepReferences, type OutputReference } from '../../../descriptors/index.js';
import type { JobState } from '../../knowledge/job-state.js';
import type { Inputs } from '../../knowledge/order.js';
import { sum } from '../../statistics.js';
import { outputsMatching } from '../monitor/inputs.js';
import { MAX_TASKS, type PipelineGraph, type StepNode, type Task } from './graph.js';
import { fitOutputs, totalBytes, type FileTotals } from './output-sizes.js';
import { groupBySample } from './samples.js';

const measured = (files: readonly { bytes: number }[]): FileTotals => ({
  files: files.length,
  bytes: totalBytes(files),
});
const added = (amounts: FileTotals[]): FileTotals => ({
  files: sum(amounts.map(({ files }) => files)),
  bytes: totalBytes(amounts),
});

/** A forecast for one graph. */
export class InputForecast {
  /** The steps whose outputs had to be guessed: one file, as large as their input. */
  readonly guessed = new Set<string>();
  private readonly amounts = new Map<Task, Record<string, FileTotals>>();
  private readonly wholeSteps = new Map<string, FileTotals>();
  private readonly fits = new Map<string, ReturnType<typeof fitOutputs>>();

  /** `past` has, for each step, the latest jobs of its application that succeeded. */
  constructor(private readonly past: ReadonlyMap<string, readonly JobState[]>) {}

  /** How many samples a step will have. */
  samples(step: StepNode, graph: PipelineGraph): number {
    const { input, sample } = fanOutOf(graph.pipeline.steps[step.name]!)!;
    const references = stepReferences(graph.pipeline, step.name).filter((reference) => reference.input === input);
    const made = references.flatMap((reference) =>
      [...graph.steps.get(reference.from)!.tasks.values()].map((task) => this.madeBy(task, reference, graph, sample)),
    );
    return Math.min(MAX_TASKS, added(made).files + (graph.source.inputs[step.name]?.[input]?.length ?? 0));
  }

  bytes(task: Task, graph: PipelineGraph): number {
    return totalBytes(Object.values(this.amountsOf(task, graph)));
  }

  /** Stand-ins for a task's files, for the analyzers and the model. */
  inputs(task: Task, graph: PipelineGraph): Inputs {
    const entries = Object.entries(this.amountsOf(task, graph)).map(([input, { files, bytes }]) => {
      const share = (i: number): number => Math.round((bytes * i) / files);
      const file = (i: number): Inputs[string][number] => ({
        name: `${input}-${i}`,
        source: '',
        bytes: share(i + 1) - share(i),
      });
      return [input, Array.from({ length: files }, (_, i) => file(i))] as const;
    });
    return Object.fromEntries(entries);
  }

  private amountsOf(task: Task, graph: PipelineGraph): Record<string, FileTotals> {
    const known = this.amounts.get(task);
    if (known) return known;
    const { step } = task;
    const { application } = graph.pipeline.steps[step.name]!;
    const divided = fanOutOf(graph.pipeline.steps[step.name]!)?.input;
    const references = stepReferences(graph.pipeline, step.name);
    const amountOf = (input: string): FileTotals => {
      if (input === divided && task.files) return measured(task.files);
      const given = this.once([step.name, input], () => measured(graph.source.inputs[step.name]?.[input] ?? []));
      const made = references.flatMap((reference) => {
        if (reference.input !== input) return [];
        const parent = graph.steps.get(reference.from)!;
        const inAll = (): FileTotals =>
          added(graph.sourcesOf(task, parent, reference.all).map((source) => this.madeBy(source, reference, graph)));
        if (step.paired.has(parent) && !reference.all) return inAll();
        const { files, bytes } = this.once([step.name, input, reference.from, reference.files], inAll);
        const shares = input === divided || reference.files?.includes('${sample}') ? step.tasks.size : 1;
        return { files: Math.ceil(files / shares), bytes: Math.round(bytes / shares) };
      });
      return added([given, ...made]);
    };
    const amounts = Object.fromEntries(Object.keys(application.inputs ?? {}).map((input) => [input, amountOf(input)]));
    this.amounts.set(task, amounts);
    return amounts;
  }

  /** With a `sample` pattern, `files` counts samples. */
  private madeBy(task: Task, reference: OutputReference, graph: PipelineGraph, sample?: string): FileTotals {
    const pattern = reference.files?.replaceAll('${sample}', '*');
    if (task.job?.status === 'succeeded') return measured(outputsMatching(task.job.outputs, pattern));
    const key = JSON.stringify([reference.from, pattern, sample]);
    const countOf = (files: { name: string }[]): number => {
      try {
        return sample === undefined ? files.length : groupBySample(files, sample).size;
      } catch {
        // An earlier job's files may be named otherwise.
        return files.length;
      }
    };
    if (!this.fits.has(key)) this.fits.set(key, fitOutputs(this.past.get(reference.from) ?? [], pattern, countOf));
    const [fit, bytes] = [this.fits.get(key), this.bytes(task, graph)];
    if (!fit) this.guessed.add(reference.from);
    return fit?.(bytes) ?? { files: 1, bytes };
  }

  private once(labels: unknown[], find: () => FileTotals): FileTotals {
    const key = JSON.stringify(labels);
    if (!this.wholeSteps.has(key)) this.wholeSteps.set(key, find());
    return this.wholeSteps.get(key)!;
  }
}
