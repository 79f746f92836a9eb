import { constants } from 'node:os';
import type { Order, PartReport } from 'mapek/plugin';
import { IDENTIFY_FUNCTION, TAG_FUNCTIONS } from './processes.js';
import { shellQuote } from './shell.js';

/** How a part ended, as its wrapper saw it. */
export interface PartOutcome {
  /** `signal`: the wrapper was asked to stop, and does not know why. */
  cause: 'exit' | 'timeout' | 'memory' | 'signal';
  exitCode: number;
  runtimeS: number;
  /** On the first node. */
  cpuS: number;
  /** On the first node. Missing if the run was too short to sample, or started its tasks through `srun`. */
  peakMemoryGib?: number;
  /** Why the command could not be started. */
  reason?: string;
}

/** The state of the wrapper that has claimed a part. */
export interface PartClaim {
  jobId?: string;
  /** Whether the wrapper still runs on the host that was asked. Missing while it has yet to write `claim/holder`. */
  isAlive?: boolean;
  outcome?: PartOutcome;
}

export interface FolderState {
  isCancelled: boolean;
  /** By part. A part that has not started has none. */
  claims: Map<number, PartClaim>;
}

/** A wrapper writes `claim/holder` at once. After this long without it, the wrapper has been killed or cannot write. */
const HOLDER_TIMEOUT_MINUTES = 5;

const HOLDER_FUNCTION = `${IDENTIFY_FUNCTION}
holder() {
  pid= was= job= alive=no
  { read -r pid was job <"$1/holder"; } 2>/dev/null && identify "$pid" && [ "$identity" = "$was" ] && alive=yes
}`;

/** A script that prints the state of any number of attempt folders, using shell built-ins wherever it can. */
export function stateScript(paths: readonly string[]): string {
  // The outcome is read last: a wrapper that is seen to have exited has written it by then, if it ever will.
  return `${HOLDER_FUNCTION}
state() {
  [ -e "$2/run.sh" ] || return 0
  [ -e "$2/cancelled" ] && echo "folder|$1|cancelled" || echo "folder|$1|"
  for claim in "$2"/part-*/claim; do
    [ -d "$claim" ] || continue
    holder "$claim"
    [ -n "$pid" ] || [ -n "$(find "$claim" -prune -mmin +${HOLDER_TIMEOUT_MINUTES})" ] || alive=
    outcome= reason= part=\${claim%/claim}
    [ ! -s "$claim/outcome" ] || read -r outcome <"$claim/outcome" || exit 1
    [ ! -e "$claim/reason" ] || read -r reason <"$claim/reason"
    printf '%s\\n' "claim|$1|\${part##*-}|$alive|$job|$outcome|$reason"
  done
}
${paths.map((path, i) => `state ${i} ${shellQuote(path)}`).join('\n')}
`;
}

/** The states in the order of the script's paths, with a gap for a folder that does not exist. */
export function parseStates(text: string): (FolderState | undefined)[] {
  const states: FolderState[] = [];
  for (const line of text.split('\n')) {
    const [kind, position, subject, alive, jobId, outcome, ...reason] = line.split('|');
    if (kind === 'folder') states[Number(position)] = { isCancelled: subject === 'cancelled', claims: new Map() };
    if (kind !== 'claim') continue;
    states[Number(position)]!.claims.set(Number(subject), {
      ...(alive && { isAlive: alive === 'yes' }),
      ...(jobId && { jobId }),
      ...(outcome && { outcome: parseOutcome(outcome, reason.join('|')) }),
    });
  }
  return states;
}

/**
 * A script that keeps parts from starting, and signals the wrappers that run on this host. Where a wrapper on this
 * host was killed, it kills the part's processes itself.
 */
export function cancelScript(path: string): string {
  return `${HOLDER_FUNCTION}
${TAG_FUNCTIONS}
root=
cd ${shellQuote(path)} 2>/dev/null || exit 0
: >cancelled
identify $$
for claim in part-*/claim; do
  if holder "$claim"; then
    kill "$pid"
  elif [ -n "$pid" ] && [ "\${was%/*}" = "$boot" ] && [ ! -e "$claim/outcome" ]; then
    make_tag "$pid" "$was"
    kill_processes
  fi
done
exit 0
`;
}

/** Reads the lines of `claim/outcome` and `claim/reason`. */
export function parseOutcome(line: string, reason?: string): PartOutcome {
  const [exitCode, cause, began, ended, user, system, peakKib] = line.split(' ');
  const seconds = (time: string): number => 60 * parseFloat(time) + parseFloat(time.split('m')[1]!.replace(',', '.'));
  return {
    cause: cause as PartOutcome['cause'],
    exitCode: Number(exitCode),
    // Uptime counts in hundredths of a second, and a runtime must be positive.
    runtimeS: Math.max(1, Math.round(100 * (Number(ended) - Number(began)))) / 100,
    cpuS: seconds(user!) + seconds(system!),
    ...(Number(peakKib) > 0 && { peakMemoryGib: Number(peakKib) / 2 ** 20 }),
    ...(reason && { reason }),
  };
}

/** A part's report, from its outcome alone. */
export function reportOfOutcome(order: Order, index: number, outcome: PartOutcome, isCancelled: boolean): PartReport {
  const { cause, exitCode, runtimeS, cpuS, peakMemoryGib, reason = describeSignal(exitCode) } = outcome;
  const measured = { index, runtimeS, ...(peakMemoryGib && { peakMemoryGib }) };
  if (cause === 'timeout') return { ...measured, status: 'timeout' };
  if (cause === 'memory') return { ...measured, status: 'out-of-memory' };
  if (cause === 'signal') {
    return isCancelled
      ? { ...measured, status: 'cancelled' }
      : { ...measured, status: 'lost', reason: 'was stopped from outside' };
  }
  // The shell counts the CPU time of its own descendants, which tasks of `srun` and Podman's containers are not.
  const hasAllCpu = order.nodes === 1 && !order.container && (order.launch === 'single' || peakMemoryGib !== undefined);
  const status = exitCode === 0 ? 'succeeded' : 'failed';
  return { ...measured, status, exitCode, ...(reason && { reason }), ...(hasAllCpu && { cpuS }) };
}

/** A shell reports death by signal N as exit code 128 + N. */
function describeSignal(exitCode: number): string | undefined {
  const [name] = Object.entries(constants.signals).find(([, number]) => 128 + number === exitCode) ?? [];
  return name && `exit code ${exitCode} (${name})`;
}

/** The report on a part that runs without a scheduler, from the state that its own host gave. */
export function reportOfSpawned(order: Order, index: number, { isCancelled, claims }: FolderState): PartReport {
  const claim = claims.get(index);
  if (!claim) return { index, status: isCancelled ? 'cancelled' : 'queued' };
  if (claim.isAlive ?? !(claim.outcome || isCancelled)) return { index, status: 'running' };
  if (claim.outcome) return reportOfOutcome(order, index, claim.outcome, isCancelled);
  if (isCancelled) return { index, status: 'cancelled' };
  return { index, status: 'lost', reason: 'its supervising process was killed' };
}
