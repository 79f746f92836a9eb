import { z } from 'zod';
import { amount, InputError, MAX_TASKS, quoted, sum, validate, type Parsed, type Path } from 'mapek/plugin';
import type { ParsedWorkflow } from './links.js';

const names = z.array(z.string()).nullish();
const tasks = z.array(
  z.object({
    id: z.string().optional(),
    name: z.string().optional(),
    parents: names,
    children: names,
    runtimeInSeconds: amount.optional(),
    runtime: amount.optional(),
    coreCount: amount.nullish(),
    cores: amount.nullish(),
    machines: names,
    machine: z.string().nullish(),
  }),
);

const cpu = z.object({ coreCount: amount.nullish(), count: amount.nullish() });
const executionSchema = z.object({
  makespanInSeconds: amount.nullish(),
  makespan: amount.nullish(),
  machines: z.array(z.object({ cpu: cpu.nullish() })).nullish(),
});

/** Version 1.5 keeps a workflow's graph apart from its execution. Earlier versions have one list, of `tasks` or `jobs`. */
const schema = z.object({
  name: z.string().optional(),
  workflow: executionSchema.extend({
    specification: z.object({ tasks }).optional(),
    execution: executionSchema.extend({ tasks }).optional(),
    tasks: tasks.optional(),
    jobs: tasks.optional(),
  }),
});

/** Reads an instance in WfCommons' WfFormat. Its measured runtimes also serve as the estimates. */
export function fromWfFormat({ value, locate }: Parsed): ParsedWorkflow {
  const { name, workflow } = validate(schema, value, locate);
  const { specification, execution } = workflow;
  const path: Path = specification ? ['specification', 'tasks'] : [workflow.tasks ? 'tasks' : 'jobs'];
  const placeOf: ParsedWorkflow['placeOf'] = (i) => locate(['workflow', ...path, i]);
  const fail = (i: number, message: string): never => {
    throw new InputError({ ...placeOf(i), message });
  };
  const listed = specification?.tasks ?? workflow.tasks ?? workflow.jobs ?? [];
  const executed = new Map(execution?.tasks.map((task) => [task.id, task]));
  // Older versions link by name, though their tasks have ids too.
  const keys = listed.map(
    (task, i) => (specification ? task.id : task.name) ?? task.id ?? task.name ?? fail(i, 'a task has no id'),
  );
  const parents = new Map(keys.map((key, i) => [key, new Set(listed[i]!.parents)]));
  for (const [i, { children }] of listed.entries()) {
    for (const child of children ?? []) {
      if (!parents.get(child)?.add(keys[i]!)) fail(i, `the child ${quoted(child)} is no task here`);
    }
  }
  const read = keys.map((key, i) => {
    const { runtimeInSeconds, runtime, coreCount, cores, machines, machine } = executed.get(key) ?? listed[i]!;
    const estimateS = runtimeInSeconds ?? runtime ?? fail(i, `the task ${quoted(key)} has no runtimeInSeconds`);
    const host = machines?.[0] ?? machine ?? undefined;
    return { name: key, estimateS, cores: wholeCores(coreCount ?? cores), after: [...parents.get(key)!], host };
  });
  const { makespanInSeconds, makespan, machines } = execution ?? workflow;
  const vms = wholeCores(sum((machines ?? []).map(({ cpu }) => cpu?.coreCount ?? cpu?.count ?? NaN)));
  const makespanS = (makespanInSeconds ?? makespan) || undefined;
  return { workflow: { name, tasks: read, makespanS, cloud: vms ? { vms } : undefined }, placeOf };
}

const wholeCores = (cores: number | null | undefined): number | undefined =>
  cores ? Math.min(Math.ceil(cores), MAX_TASKS) : undefined;
