import { didYouMean, InputError, quoted, type Place, type Workflow, type WorkflowTask } from 'mapek/plugin';

const MAX_NAMED = 10;

/** A parsed workflow whose dependencies have not been checked yet. */
export interface ParsedWorkflow {
  workflow: Workflow;
  placeOf: (task: number) => Place;
}

/** Each task's children, by index. Refuses a name given twice, an unknown parent and a cycle. */
export function childrenOf(
  tasks: readonly WorkflowTask[],
  placeOf: ParsedWorkflow['placeOf'] = () => ({}),
): number[][] {
  const fail = (task: number, message: string): never => {
    throw new InputError({ ...placeOf(task), message });
  };
  const indexOf = new Map<string, number>();
  for (const [i, { name }] of tasks.entries()) {
    if (indexOf.has(name)) fail(i, `the task ${quoted(name)} is given twice`);
    indexOf.set(name, i);
  }
  const children = tasks.map((): number[] => []);
  const parentsLeft = tasks.map(({ name, after = [] }, i) => {
    for (const parent of after) {
      const index =
        indexOf.get(parent) ??
        fail(
          i,
          `${quoted(name)} comes after ${quoted(parent)}, which is no task here${didYouMean(parent, indexOf.keys())}`,
        );
      children[index]!.push(i);
    }
    return after.length;
  });

  const ready = [...tasks.keys()].filter((i) => parentsLeft[i] === 0);
  for (const i of ready) for (const child of children[i]!) if (--parentsLeft[child]! === 0) ready.push(child);
  if (ready.length === tasks.length) return children;

  // Every unready task has an unready parent, so following parents must reach a cycle.
  const path = new Set<number>();
  let at = parentsLeft.findIndex(Boolean);
  for (; !path.has(at); at = indexOf.get(tasks[at]!.after!.find((name) => parentsLeft[indexOf.get(name)!])!)!) {
    path.add(at);
  }
  const cycle = [...path].slice([...path].indexOf(at)).map((i) => quoted(tasks[i]!.name));
  const named = cycle.length > MAX_NAMED ? [...cycle.slice(0, MAX_NAMED), '...'] : cycle;
  return fail(at, `the tasks form a cycle: ${[...named, cycle[0]].join(' after ')}`);
}
