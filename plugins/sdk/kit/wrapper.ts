import type { Order, PartOrder } from 'mapek/plugin';
import { commandLine, quoted } from './shell.js';

/** What the wrapper has to know of the place where it runs. Each is shell text, evaluated on the first node. */
export interface Placing {
  /** A command that prints the part's nodes, one a line, each with its cores if they differ. Default: this node. */
  nodes?: string;
  /** The words before an `mpi` command. It can use `$MAPEK_RANKS` and `$MAPEK_HOSTFILE`. */
  mpi?: string;
  /** A word that names the scheduler's job, to tell it from a second job for the same part. */
  jobId?: string;
  /** Whether the node runs nothing else, so that all of its processes count towards the part's peak memory. */
  isAlone?: boolean;
}

const MPIRUN = 'mpirun -np "$MAPEK_RANKS" -machinefile "$MAPEK_HOSTFILE"';
const GRACE_S = 5;

/** Adds each new peak to a file, in KiB. A process's own high-water mark covers what happens between two looks. */
const SAMPLE_MEMORY = `(peak=0; while sleep 1 && is_open; do
  kib=$(cat /proc/[0-9]*/status | awk '/^VmRSS/ { all += $2 } /^VmHWM/ && $2 > one { one = $2 } END { printf "%d", (all > one ? all : one) }')
  [ "$kib" -le "$peak" ] || { peak=$kib; echo "$peak" >>claim/peaks; }
done) </dev/null >/dev/null 2>&1 &`;

/** Defines `mark PID`, which sets `$mark` to what tells a live process from every other, before or after a reboot. */
export const MARK_FUNCTION = `mark() {
  { read -r boot </proc/sys/kernel/random/boot_id && read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
  set -- \${stat##*) }
  mark=$boot/\${20}
  [ "$1" != Z ]
}`;

/**
 * `sh run.sh PART`, which should lead its process group. It runs the part unless that was claimed or cancelled, ends
 * it at its time limit, and leaves `claim/holder` and `claim/outcome` in the part's folder.
 */
export function wrapperScript({ timeLimitS, vcpus = 1, resource }: Order, placing: Placing): string {
  // Set-up lines are written for the site's login shell, where `module` is defined.
  const shell = resource.setup?.length ? '$(command -v bash || echo sh) -l' : 'sh';
  return `#!/bin/sh
cd "$(dirname "$0")/part-$1" || exit 1
mkdir claim 2>/dev/null || exit 0
${MARK_FUNCTION}
# The kernel's uptime does not jump when the clock is set.
now() { read -r now rest </proc/uptime; }
# A subshell that has only just been forked can miss the signal to stop, so each also looks for itself.
is_open() { [ -d claim ] && [ ! -e claim/outcome ]; }
stop() { kill -s "$1" -- -$$ 2>/dev/null || kill -s "$1" $task 2>/dev/null; }
end() {
  now
  times >claim/times
  { read -r own; read -r user system; } <claim/times
  [ ! -e claim/peaks ] || peak=$(tail -n 1 claim/peaks)
  echo "$1 \${cause:-exit} $began $now $user $system $peak" >claim/draft && mv claim/draft claim/outcome
}

cause= task= peak=
trap 'cause=\${cause:-signal}' TERM INT HUP USR1 USR2 XCPU
trap 'cause=\${cause:-timeout}' ALRM
now; began=$now
mark $$
echo "$$ \${mark:--}" ${placing.jobId ?? ''} >claim/holder
# A cancel writes its marker and then reads the holder. In the other order here, one of the two sees the other.
if [ -e ../cancelled ]; then cause=signal; end 143; exit 0; fi

export MAPEK_FOLDER="$PWD"
{ ${placing.nodes ?? 'uname -n'}; } 2>stderr | awk '{ for (i = 0; i < ($2 ? $2 : ${Math.ceil(vcpus)}); i++) print $1 }' >hostfile
${shell} ./task.sh </dev/null 3>stdout >>stderr 2>&1 &
task=$!
${placing.isAlone ? SAMPLE_MEMORY : ''}
${timeLimitS ? `(sleep ${timeLimitS} && is_open && kill -s ALRM $$) </dev/null >/dev/null 2>&1 &` : ''}
[ -n "$cause" ] || wait $task
code=$?

if [ -n "$cause" ]; then
  code=143
  end $code
  stop TERM
  waited=0
  while mark $task && [ $((waited += 1)) -le ${GRACE_S * 10} ]; do sleep 0.1; done
  if mark $task; then stop KILL; fi
  task=
  (trap '' TERM; sleep ${GRACE_S}; stop KILL) </dev/null >/dev/null 2>&1 &
else
  end $code
  task=$!
  stop TERM
fi
# Grid Engine takes 99 and 100 as requests to run the job again.
case $code in 99 | 100) exit 1 ;; *) exit $code ;; esac
`;
}

/** A part's `task.sh`. All that the login shell and the set-up lines print goes to the error stream. */
export function taskScript(order: Order, { index, command }: PartOrder, placing: Placing): string {
  const { nodes, vcpus = 1, env, resource, launch } = order;
  const variables = { ...env, MAPEK_PART: index, MAPEK_NODES: nodes, MAPEK_RANKS: nodes * Math.ceil(vcpus) };
  const setUp = (line: string, i: number): string =>
    `eval ${quoted(line)} || { echo "mapek: set-up line ${i + 1} failed" >&2; exit 1; }`;
  const toWork = 'cd "$MAPEK_FOLDER/work" || exit 1';
  return [
    ...Object.entries(variables).map(([name, value]) => `export ${quoted(`${name}=${value}`)}`),
    'export MAPEK_HOSTFILE="$MAPEK_FOLDER/hostfile"',
    ...(resource.setup?.length ? [toWork, ...resource.setup.map(setUp)] : []),
    toWork,
    `exec ${launch === 'mpi' ? `${placing.mpi ?? MPIRUN} ` : ''}${commandLine(command)} >&3 3>&-`,
    '',
  ].join('\n');
}
