import { z } from 'zod';
import { amount, InputError, quoted, validate, type Parsed, type Path } from 'mapek/plugin';
import type { Draft } from './links.js';

const names = z.array(z.string()).nullish();
const tasks = z.array(
  z.object({
    id: z.string().optional(),
    name: z.string().optional(),
    parents: names,
    children: names,
    runtimeInSeconds: amount.optional(),
    runtime: amount.optional(),
    machines: names,
    machine: z.string().nullish(),
  }),
);

/** Version 1.5 keeps a workflow's graph apart from its execution. Before it there was one list, at first of `jobs`. */
const schema = z.object({
  name: z.string().optional(),
  workflow: z.object({
    specification: z.object({ tasks }).optional(),
    execution: z.object({ tasks }).optional(),
    tasks: tasks.optional(),
    jobs: tasks.optional(),
  }),
});

/** Reads an instance in WfCommons' WfFormat. Its measured runtimes also serve as the estimates. */
export function fromWfFormat({ value, locate }: Parsed): Draft {
  const { name, workflow } = validate(schema, value, locate);
  const { specification, execution } = workflow;
  const path: Path = specification ? ['specification', 'tasks'] : [workflow.tasks ? 'tasks' : 'jobs'];
  const placeOf: Draft['placeOf'] = (i) => locate(['workflow', ...path, i]);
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
    const { runtimeInSeconds, runtime, machines, machine } = executed.get(key) ?? listed[i]!;
    const estimateS = runtimeInSeconds ?? runtime ?? fail(i, `the task ${quoted(key)} has no runtimeInSeconds`);
    return { name: key, estimateS, after: [...parents.get(key)!], host: machines?.[0] ?? machine ?? undefined };
  });
  return { workflow: { name, tasks: read }, placeOf };
}
