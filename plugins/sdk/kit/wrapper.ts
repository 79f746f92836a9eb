import type { Order } from 'mapek/plugin';
import { removeContainer } from './container.js';
import { IDENTIFY_FUNCTION, MEASURE_MEMORY, TAG_FUNCTIONS } from './processes.js';

/** Backend-specific settings for the wrapper. Shell text is evaluated on the first node. */
export interface LaunchHints {
  /**
   * A command that prints the part's nodes, one a line, each with its cores if they differ. Default: this
   * node's name. With `false` it is called localhost.
   */
  nodes?: string | false;
  /** The shell words before an `mpi` command. They can use `$MAPEK_RANKS` and `$MAPEK_HOSTFILE`. */
  mpi?: string;
  /** Under a scheduler: a shell word for its job id, which tells the job from a second one for the same part. */
  jobId?: string;
  /** Whether the wrapper enforces the order's `memoryGib`, because nothing else does. */
  limitsMemory?: boolean;
  /** Whether set-up lines run in a login shell, where a site defines `module`. Default true. */
  loginShell?: boolean;
  /** Variables that are unset while the login shell reads its profile, and restored for the set-up lines. */
  hiddenFromProfile?: string[];
}

/** Between SIGTERM and SIGKILL. */
const GRACE_S = 5;
/** Beyond this, a high-water mark may come from a file that has been unmapped since, and is ignored. */
const MAX_MAPPED_KIB = 2 ** 17;

/** Command substitution for use while traps matter. Bash 5.2 drops a signal that arrives as it expands `$(...)`. */
const backquoted = (command: string): string => `\`${command}\``;

/**
 * The script `run.sh PART`, which supervises one part on every backend. It runs the part unless that is claimed or
 * cancelled, measures it, enforces its limits and ends all of its processes. In the part's folder it writes
 * `claim/holder` first and `claim/outcome` last.
 */
export function wrapperScript(order: Order, hints: LaunchHints): string {
  const { timeLimitS, memoryGib, vcpus = 1 } = order;
  const limitKib = hints.limitsMemory && memoryGib && Math.ceil(memoryGib * 2 ** 20);
  const optional = (condition: unknown, text: string): string => (condition ? text : '');
  return `#!/bin/sh
root=
${IDENTIFY_FUNCTION}
${TAG_FUNCTIONS}
clean_up() { kill_processes; ${removeContainer(order)}; }
if [ "$1" = watchdog ]; then
  tag=$3
  while kill -0 "$2"; do sleep 1; done
  clean_up
  exit
fi

case $0 in */*) cd "\${0%/*}" || exit 1 ;; esac
cd "part-$1" || exit 1
LC_ALL=C mkdir claim 2>/dev/null || exit 0
export MAPEK_FOLDER="$PWD"

# In hundredths of a second. The kernel's uptime does not jump when the clock is set.
# A trap may read $now between any two commands, so it is assigned once.
now() {
  { read -r clock rest </proc/uptime; } 2>/dev/null || clock=${backquoted('date +%s')}.00
  now=$((\${clock%.*} * 100 + 1\${clock#*.} - 100))
}
measure_memory() { ${MEASURE_MEMORY}; } 2>/dev/null
sample_memory() {
  # Every tenth time all processes are read, since an id may have been reused.
  [ $(((samples += 1) % 10)) != 0 ] || untagged=
  set -- ${backquoted('measure_memory')}
  [ $# -ge 4 ] || return
  [ "$1" -le "$peak" ] || peak=$1
  [ "$2" -le "$high" ] || high=$2
  [ "$3" -le "$mapped" ] || mapped=$3
  [ "$4" = 0 ] || is_measurable=
  shift 4
  untagged=$*
}
write_outcome() {
  [ "$mapped" -gt ${MAX_MAPPED_KIB} ] || [ "$high" -le "$peak" ] || peak=$high
  [ -n "$is_measurable" ] || peak=0
  echo "$code $cause \${began}e-2 \${now}e-2 $user $system $peak" >claim/outcome
}
end_with() { cause=\${cause:-$1}; [ -z "$sleeper" ] || kill -s KILL "$sleeper" 2>/dev/null; }
# Time spent suspended counts neither as runtime nor towards the limit.
resume() { before=$now; now; [ $((now - before)) -le 100 ] || began=$((began + now - before - 100)); }

cause= sleeper= watchdog= code=143 user=0m0s system=0m0s peak=0 high=0 mapped=0 ticks=2
is_measurable=1 samples=0 untagged=
now; began=$now born=$now
trap 'end_with signal' TERM INT HUP USR1 USR2 XCPU
trap 'end_with exit' ALRM
trap resume CONT
identify $$
make_tag $$ "\${identity:=/}"
echo "$$ $identity" ${hints.jobId ?? ''} >claim/holder
# A cancel writes its marker and then reads the holder. With the opposite order here, one of the two sees the other.
if [ -e ../cancelled ]; then cause=signal; write_outcome; exit 0; fi

${hints.nodes === false ? '' : `list_nodes() { ${hints.nodes ?? 'uname -n'}; } 2>stderr`}
nodes=${hints.nodes === false ? 'localhost' : backquoted('list_nodes')}
while read -r node cores rest; do
  cores=\${cores:-${Math.ceil(vcpus)}}
  while [ -n "$node" ] && [ $((cores -= 1)) -ge 0 ]; do echo "$node"; done
done >hostfile <<END
$nodes
END
${optional(hints.jobId, WATCHDOG)}
now; began=$now
(
  (set_tag "$tag"; ${taskCommand(order, hints)}) </dev/null 3>stdout >>stderr 2>&1
  code=$?
  now
  { echo "$code $now"; times; } >claim/exit
  wrapper=$identity
  identify $$ && [ "$identity" = "$wrapper" ] && kill -s ALRM $$
) 2>/dev/null &
root=$!

while [ -z "$cause" ]; do
  ticks=$((ticks + 1))
  case $ticks in ?) pause=0.0$ticks ;; [12]?) pause=0.2 ;; *) pause=1 ;; esac
  LC_ALL=C sleep $pause &
  sleeper=$!
  [ -n "$cause" ] || wait $sleeper 2>/dev/null
  [ -z "$cause" ] || break
  sleeper=
  [ -z "$is_measurable" ] || ${optional(!limitKib, '[ $((ticks > 90 && ticks % 5)) = 1 ] || ')}sample_memory
  now
  ${optional(limitKib, `[ "$peak" -le ${limitKib} ] || end_with memory`)}
  ${optional(timeLimitS, `[ $((now - began)) -lt ${Math.ceil(100 * timeLimitS!)} ] || end_with timeout`)}
  # Another host can cancel only through the marker.
  if [ -e ../cancelled ] || [ ! -d claim ]; then end_with signal; fi
  # Bash may drop the SIGALRM that announces the exit, if another signal arrives with it.
  kill -0 $root 2>/dev/null || if [ -s claim/exit ]; then end_with exit; else end_with signal; fi
done
end_with signal
# A container's first process may never reap orphans.
[ "$cause" != exit ] || wait $sleeper $root 2>/dev/null
sleeper=

now
if [ "$cause" = exit ]; then
  root=
  { read -r code now; read -r rest; read -r user system; } <claim/exit
fi
# Written first, because a scheduler may kill the wrapper before the grace period is over.
write_outcome
# Process ids do not wrap around within a second, so a short part need not search the older processes.
now; [ $((now - born)) -lt 100 ] && since=$$ || since=
if find_processes $since; then
  if [ "$cause" != memory ]; then
    kill -s TERM $pids 2>/dev/null
    now; deadline=$((now + ${GRACE_S * 100}))
    while find_processes && now && [ "$now" -lt "$deadline" ]; do sleep 0.05; done
  fi
  clean_up
fi
[ -z "$watchdog" ] || kill -s KILL -- "$watchdog" "-$watchdog" 2>/dev/null
# Grid Engine takes 99 and 100 as requests to run the job again, and xargs takes 255 as one to stop.
case $code in 99 | 100 | 255) exit 1 ;; *) exit $code ;; esac
`;
}

/** A scheduler may send SIGKILL to the job's process group alone. The watchdog then kills the processes outside it. */
const WATCHDOG = 'setsid sh ../run.sh watchdog $$ "$tag" </dev/null >/dev/null 2>&1 & watchdog=$!';

function taskCommand({ resource }: Order, { jobId, loginShell = true, hiddenFromProfile = [] }: LaunchHints): string {
  // In a session of its own, a program's `kill 0` misses the wrapper. But a scheduler may track the process group.
  const session = jobId ? 'set --' : 'set -- setsid; command -v setsid >/dev/null || set --';
  const shell = loginShell && resource.setup?.length ? '$(command -v bash || echo sh) -l' : 'sh';
  const hide = hiddenFromProfile.map((name) => `export MAPEK_HIDDEN_${name}="$${name}"; unset ${name}; `);
  return `${hide.join('')}${session}; exec "$@" ${shell} "$MAPEK_FOLDER/task.sh"`;
}
