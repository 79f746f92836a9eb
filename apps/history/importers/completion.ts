import { priceOf, sizeOf, type Run } from '../../../core/index.js';
import { quoted, type Problem } from '../../../descriptors/index.js';
import { Keys } from './keys.js';
import { renamer } from './renaming.js';
import type { Draft, Reading } from './source.js';

const LONGEST_NAME = 200;

/** Returns what turns a file's drafts into runs: it applies the options and rules, and fills in key, time and cost. */
export function completer(
  { rules, application, resource }: Reading,
  nowS: number,
): (line: number, draft: Draft) => Run | { leftOut: string } | Problem {
  const keys = new Keys();
  const [renameApplication, renameResource] = [renamer(rules.applications), renamer(rules.resources)];

  return (line, draft) => {
    draft.application ??= application;
    draft.resource ??= resource ?? 'unknown';
    if (!draft.application) return { line, message: 'the application is missing' };
    // The key comes before the rules, so that a run is known again under other rules.
    const key = draft.key ?? keys.next(draft);
    const ofApplication = renameApplication(draft.application);
    const ofResource = renameResource(draft.resource);
    if (ofApplication.skip || ofResource.skip) return { leftOut: 'skipped by a rule' };

    const { key: brought, parameters: own } = draft;
    // The draft becomes the run: a copy would take a tenth of the whole import's time.
    const run = draft as Run;
    run.key = key;
    run.application = application ?? ofApplication.name;
    run.resource = resource ?? ofResource.name;
    run.endedAtS ??= nowS;
    if (ofApplication.parameters ?? ofResource.parameters) {
      run.parameters = { ...ofResource.parameters, ...ofApplication.parameters, ...own };
    }
    const fault = nameFault('application', run.application) ?? nameFault('resource', run.resource);
    if (fault) return { line, message: fault };
    // A run that brings its key and its price is an exported one, and stays as it was.
    if (!brought || own.pricePerHour === undefined) run.cost ??= costOf(run);
    return run;
  };
}

/** A job could not have such a name, so nothing would ever be learnt from the run. */
function nameFault(what: string, name: string): string | undefined {
  if (/\p{Cc}/u.test(name)) return `the ${what} ${quoted(name)} holds a control character`;
  if (name.includes('\uFFFD')) return `the ${what} ${quoted(name)} is not UTF-8 text`;
  const fits = name.length > 0 && name.length <= LONGEST_NAME;
  return fits ? undefined : `the ${what} ${quoted(name)} must have 1 to ${LONGEST_NAME} characters`;
}

function costOf(run: Run): number | undefined {
  const { nodes = 1, splits = 1, pricePerHour, billingUnitS } = sizeOf(run);
  return priceOf({ nodes: nodes * splits, pricePerHour, billingUnitS }, run.runtimeS);
}
