import { InputError, LATEST_S, quoted, readLines, type Boot, type Rental, type WorkflowTask } from 'mapek/plugin';
import { parseWord, splitWords } from '../traces/lines.js';
import type { ParsedWorkflow } from './links.js';

const BOOT = 'bootTime provisioningDate lagTime';
const TASK = 'name submit estimate [~ walltime runtime inBytes outBytes managementTime] [-> parents]';
const MEASUREMENTS = 5;
const NEVER_ENDED = -1;
/** Schlouder gives each task of a submission its own timestamp, but schedules them all at the first. */
const SUBMISSION = { gapS: 1, lengthS: 10 };
/** The cloud on which Bertot, Genaud and Gossa made their runs. */
const CLOUD: Rental = { vms: 10, billingUnitS: 3600, marginS: 50, bootS: 48, bootStepS: 6 };

/** Reads a Schlouder task file. A task holds its VM for its `walltime`. */
export async function readSchlouder(file: string): Promise<ParsedWorkflow> {
  const boots: Boot[] = [];
  const tasks: WorkflowTask[] = [];
  const lines: number[] = [];
  let section: string | undefined;
  let isMeasured: boolean | undefined;
  let line = 0;
  for await (const batch of readLines(file)) {
    for (const text of batch) {
      line++;
      const words = splitWords(text);
      if (words.length === 0 || /^(#|```)/.test(words[0]!)) continue;
      const heading = /^\[(boots|tasks)\]$/i.exec(words[0]!)?.[1]!.toLowerCase();
      const fail = (form: string): never => {
        const message = `expected "${form}", not ${quoted(text.trim())}; the line is malformed or cut off`;
        throw new InputError({ file, line, message });
      };
      if (heading) section = heading;
      else if (section === 'boots') boots.push(parseBoot(words) ?? fail(BOOT));
      else {
        const task = parseTask(words);
        // Skips a title above the first section or task.
        if (!task && !section && tasks.length === 0 && !words.includes('~')) continue;
        // A line of a measured run that ends before its "~" would otherwise be read as an unmeasured task.
        if (!task || (isMeasured ??= words.includes('~')) !== words.includes('~')) fail(TASK);
        tasks.push(task!);
        lines.push(line);
      }
    }
  }
  if (!section && tasks.length === 0) {
    const message = 'this is no workflow: expected WfFormat, a DAX, a Schlouder task file or a workflow descriptor';
    throw new InputError({ file, line: 1, message });
  }
  joinSubmissions(tasks);
  return { workflow: { cloud: CLOUD, tasks, boots }, placeOf: (i) => ({ file, line: lines[i] }) };
}

const isTime = (seconds: number): boolean => seconds >= 0 && seconds <= LATEST_S;

function parseBoot(words: string[]): Boot | undefined {
  const [bootS = NaN, orderedS = 0, lagS = 0, ...rest] = words.map(parseWord);
  const durationS = bootS + lagS;
  return rest.length === 0 && isTime(orderedS) && isTime(durationS) ? { orderedS, durationS } : undefined;
}

function parseTask(words: string[]): WorkflowTask | undefined {
  const arrow = words.includes('->') ? words.indexOf('->') : words.length;
  const [name = '', submit, estimate, tilde, ...measured] = words.slice(0, arrow);
  const [submitS, estimateS] = [parseWord(submit), parseWord(estimate)];
  if (!isTime(submitS) || !isTime(estimateS)) return undefined;
  const task = { name, submitS, estimateS, after: words.slice(arrow + 1) };
  if (tilde === undefined) return task;
  const runtimeS = parseWord(measured[0]);
  if (tilde !== '~' || measured.length !== MEASUREMENTS) return undefined;
  return runtimeS === NEVER_ENDED ? task : isTime(runtimeS) ? { ...task, runtimeS } : undefined;
}

function joinSubmissions(tasks: WorkflowTask[]): void {
  let [firstS, lastS] = [-Infinity, -Infinity];
  for (const task of tasks) {
    const submitS = task.submitS!;
    const follows = submitS >= lastS && submitS - lastS < SUBMISSION.gapS && submitS - firstS < SUBMISSION.lengthS;
    if (!follows) firstS = submitS;
    lastS = submitS;
    task.submitS = firstS;
  }
}
