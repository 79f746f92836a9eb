import type { Order, PartReport } from 'mapek/plugin';
import { quoted } from './shell.js';
import { MARK_FUNCTION } from './wrapper.js';

/** How a part ended, as its wrapper saw it. */
export interface Outcome {
  /** `signal`: the wrapper was asked to stop, and does not know why. */
  cause: 'exit' | 'timeout' | 'signal';
  exitCode: number;
  runtimeS: number;
  /** On the first node. */
  cpuS: number;
  peakMemoryGib?: number;
}

/** The traces of the one wrapper that may run a part. */
export interface PartClaim {
  jobId?: string;
  /** Whether the wrapper still runs on the host that was asked. Missing while it has not said who it is. */
  isAlive?: boolean;
  outcome?: Outcome;
}

export interface FolderState {
  isCancelled: boolean;
  /** By part. A part that has not begun has none. */
  claims: Map<number, PartClaim>;
}

const EACH_CLAIM = `${MARK_FUNCTION}
holder() { pid= was= job= alive=no; { read -r pid was job <"$1/holder"; } 2>/dev/null && mark "$pid" && [ "$mark" = "$was" ] && alive=yes; }`;

/** Prints the state of any number of attempt folders, and starts no process for it. */
export function stateScript(paths: readonly string[]): string {
  // The outcome is read last: a wrapper that is seen gone has written it by then, if it ever will.
  return `${EACH_CLAIM}
state() {
  [ -e "$2/run.sh" ] || return 0
  [ -e "$2/cancelled" ] && echo "folder|$1|cancelled" || echo "folder|$1|"
  for claim in "$2"/part-*/claim; do
    [ -d "$claim" ] || continue
    holder "$claim"
    outcome= part=\${claim%/claim}
    [ ! -e "$claim/outcome" ] || read -r outcome <"$claim/outcome" || exit 1
    echo "claim|$1|\${part##*-}|\${pid:+$alive}|$job|$outcome"
  done
}
${paths.map((path, i) => `state ${i} ${quoted(path)}`).join('\n')}
`;
}

/** The states in the order of the script's paths, with a gap for a folder that is not there. */
export function parseStates(text: string): (FolderState | undefined)[] {
  const states: FolderState[] = [];
  for (const line of text.split('\n')) {
    const [kind, position, subject, alive, jobId, outcome] = line.split('|');
    if (kind === 'folder') states[Number(position)] = { isCancelled: subject === 'cancelled', claims: new Map() };
    if (kind !== 'claim') continue;
    states[Number(position)]!.claims.set(Number(subject), {
      ...(alive && { isAlive: alive === 'yes' }),
      ...(jobId && { jobId }),
      ...(outcome && { outcome: parseOutcome(outcome) }),
    });
  }
  return states;
}

/** Keeps the parts that have not begun from running, and signals the wrappers that run on this host. */
export function cancelScript(path: string): string {
  return `${EACH_CLAIM}
cd ${quoted(path)} 2>/dev/null || exit 0
: >cancelled
for claim in part-*/claim; do holder "$claim" && kill "$pid"; done
exit 0
`;
}

function parseOutcome(line: string): Outcome {
  const [exitCode, cause, began, ended, user, system, peakKib] = line.split(' ');
  const secondsOf = (time: string): number => 60 * parseFloat(time) + parseFloat(time.split('m')[1]!.replace(',', '.'));
  return {
    cause: cause as Outcome['cause'],
    exitCode: Number(exitCode),
    // Uptime counts in hundredths of a second, and no run takes none.
    runtimeS: Math.max(1, Math.round(100 * (Number(ended) - Number(began)))) / 100,
    cpuS: secondsOf(user!) + secondsOf(system!),
    ...(peakKib && { peakMemoryGib: Number(peakKib) / 2 ** 20 }),
  };
}

/** What an outcome alone says of a part. */
export function reportOfOutcome(order: Order, index: number, outcome: Outcome, isCancelled: boolean): PartReport {
  const { cause, exitCode, runtimeS, cpuS, peakMemoryGib } = outcome;
  const measured = { index, runtimeS, ...(peakMemoryGib && { peakMemoryGib }) };
  if (cause === 'timeout')
    return { ...measured, status: 'timeout', reason: `reached its limit of ${order.timeLimitS} s` };
  if (cause === 'signal') {
    return isCancelled
      ? { ...measured, status: 'cancelled' }
      : { ...measured, status: 'lost', reason: 'was stopped from outside' };
  }
  const sawAllCores = order.nodes === 1 && order.launch === 'single';
  return { ...measured, status: exitCode === 0 ? 'succeeded' : 'failed', exitCode, ...(sawAllCores && { cpuS }) };
}

/** Reports on parts that were begun with `spawn`, from the state that their own host gave. */
export function reportOfSpawned(order: Order, index: number, { isCancelled, claims }: FolderState): PartReport {
  const claim = claims.get(index);
  if (!claim) return { index, status: isCancelled ? 'cancelled' : 'queued' };
  if (claim.isAlive !== false) return { index, status: 'running' };
  if (claim.outcome) return reportOfOutcome(order, index, claim.outcome, isCancelled);
  return isCancelled ? { index, status: 'cancelled' } : { index, status: 'lost', reason: 'ended and left no outcome' };
}
