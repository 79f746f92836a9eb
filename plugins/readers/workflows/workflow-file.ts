import {
  InputError,
  mapXml,
  MAX_TASKS,
  parseJson,
  parseXml,
  readBytes,
  shapeOf,
  validate,
  workflowKind,
  workflowSchema,
} from 'mapek/plugin';
import type { Parsed, Workflow } from 'mapek/plugin';
import type { Warn } from '../traces/entry.js';
import { fromDax } from './dax.js';
import { childrenOf, type ParsedWorkflow } from './links.js';
import { readSchlouder } from './schlouder.js';
import { fromWfFormat } from './wfformat.js';

/**
 * Loads a workflow from an object, or from a file whose format is detected from its content: a descriptor in JSON or XML,
 * WfFormat, a Pegasus DAX or a Schlouder task file.
 */
export async function loadWorkflow(source: string | Workflow, warn: Warn = () => {}): Promise<Workflow> {
  const file = typeof source === 'string' ? source : undefined;
  const { workflow, placeOf } =
    file === undefined ? fromDescriptor({ value: source, locate: () => ({}) }) : await read(file, warn);
  const { length } = workflow.tasks;
  if (length === 0 || length > MAX_TASKS) {
    const message = `a workflow must have 1 to ${MAX_TASKS.toLocaleString('en')} tasks, and this has ${length}`;
    throw new InputError({ file, message });
  }
  childrenOf(workflow.tasks, placeOf);
  return workflow;
}

async function read(file: string, warn: Warn): Promise<ParsedWorkflow> {
  const bytes = await readBytes(file, workflowKind.mostBytes);
  const start = bytes.toString('utf8', 0, 4096).trimStart();
  if (/^(\{|\/[/*])/.test(start) || /\.json(\.gz)?$/i.test(file)) {
    const parsed = parseJson(bytes, file);
    return (parsed.value as { workflow?: unknown } | null)?.workflow ? fromWfFormat(parsed) : fromDescriptor(parsed);
  }
  if (!start.startsWith('<') && !/\.(xml|dax)(\.gz)?$/i.test(file)) return readSchlouder(file);
  const root = await parseXml(bytes, file);
  if (root.name === 'adag') return fromDax(root, file, warn);
  if (root.name === workflowKind.root) return fromDescriptor(mapXml(root, shapeOf(workflowSchema), file));
  throw new InputError({ file, line: root.line, message: `the root must be <workflow> or <adag>, not <${root.name}>` });
}

function fromDescriptor({ value, locate }: Parsed): ParsedWorkflow {
  return { workflow: validate(workflowSchema, value, locate), placeOf: (i) => locate(['tasks', i]) };
}
