import { shellQuote } from '../sdk/kit/shell.js';

/** How long a cluster's daemons may take to come up. */
const START_TIMEOUT_S = 300;

/**
 * Shell text that runs a framework's cluster. All of it sees `$program`, the first word of the command; `$master`, the
 * first node's address; `$port`, the first of ten free ports there; `$secret`; and `$nodes`, their number. Node scripts
 * also see their node's `$address`, `$cores`, `$is_first` and a private `$scratch` folder.
 */
export interface ClusterScripts {
  /** Writes the framework's configuration into `$scratch` and exports what points to it. It runs for the command too. */
  configure: string;
  /** Runs the master in the foreground, on the first node. It must listen on `$port`. */
  master: string;
  /** Runs a worker in the foreground, on every node. */
  worker: string;
  /** Succeeds once the command can start. */
  isReady?: string;
}

const SET_UP_NODE = `scratch=$(mktemp -d "\${TMPDIR:-/tmp}/mapek-cluster-XXXXXX") || exit 1
# Pods and rented machines cannot resolve each other's names, and a scheduler's node names need not be host names.
if [ -n "$use_addresses" ]; then address=$node; else address=$(uname -n); fi`;

/** Runs `daemon` until it ends, or until the standard input does. That also happens if the first node is killed. */
const nodeScript = (configure: string, daemon: string): string => `${SET_UP_NODE}
${configure}
export scratch address
exec 4<&0
setsid sh -c ${shellQuote(daemon)} </dev/null 4<&- &
daemon=$!
trap : TERM INT HUP
{ cat <&4; kill $$; } >/dev/null 2>&1 &
wait $daemon
kill -s TERM -- -$daemon 2>/dev/null
tries=30
while kill -s 0 -- -$daemon 2>/dev/null && [ $((tries -= 1)) -gt 0 ]; do sleep 0.1; done
kill -s KILL -- -$daemon 2>/dev/null
rm -rf "$scratch"`;

/**
 * Wraps a command so that a cluster runs on the part's nodes for as long as the command does. Other nodes are reached
 * through the scheduler, so that it accounts for the daemons and can kill them. Node scripts travel on the standard
 * input, which keeps the secret out of the process list.
 */
export function withCluster(
  command: readonly string[],
  { configure, master, worker, isReady }: ClusterScripts,
): string[] {
  const script = `program=$1 pids= task= scratch=
hosts=$(awk '!cores[$1]++ { order[n++] = $1 } END { for (i = 0; i < n; i++) print order[i] "," cores[order[i]] }' "$MAPEK_HOSTFILE")
nodes=$(echo "$hosts" | wc -l) use_addresses=\${MAPEK_SSH:+1} node=\${hosts%%,*} cores=1 is_first=1
secret=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \\n')
is_listening() { grep -qsi ":$(printf %04X "$1") [0:]* 0A" /proc/net/tcp /proc/net/tcp6; }
until port=$((20000 + $(od -An -N2 -tu2 /dev/urandom) % 1200 * 10)) && ! is_listening $port; do :; done
${SET_UP_NODE}
master=$address

stop() {
  trap '' TERM INT HUP
  [ -z "$task" ] || kill $task 2>/dev/null
  : >"$scratch/stop"
  wait $pids
  rm -rf "$scratch"
  exit $1
}
trap 'stop 143' TERM INT HUP
fail() { echo "mapek: $1" >&2; tail -n 20 "$scratch"/*.log >&2; stop 1; }
check() { for pid in $pids; do kill -0 $pid 2>/dev/null || fail 'a daemon of the cluster ended'; done; }
await() {
  deadline=$(($(date +%s) + ${START_TIMEOUT_S}))
  until eval "$1"; do
    check
    [ $(date +%s) -lt $deadline ] || fail 'the cluster did not start within ${START_TIMEOUT_S} s'
    sleep 0.2
  done
}
shell_on_node() {
  if [ -n "$is_first" ]; then exec sh
  elif [ -n "$MAPEK_SSH" ]; then exec "$MAPEK_SSH" "$node" sh
  elif [ -n "$SLURM_JOB_ID" ]; then
    exec srun --export=ALL --nodelist="$node" --nodes=1 --ntasks=1 --cpus-per-task="$cores" sh
  elif [ -n "$PE_HOSTFILE" ]; then exec qrsh -inherit -V "$node" sh
  else exec ssh -o BatchMode=yes "$node" sh
  fi
}
start() {
  {
    echo '{'
    for name in program master port secret nodes use_addresses node cores is_first; do
      eval "value=\\$$name"
      printf "export %s='%s'\\n" $name "$(printf %s "$value" | sed "s/'/'\\\\\\\\''/g")"
    done
    printf '%s\\nexit\\n}\\n' "$2"
    while [ -d "$scratch" ] && [ ! -e "$scratch/stop" ] && kill -0 $$; do sleep 0.2; done
  } 2>/dev/null | shell_on_node >"$scratch/$1.log" 2>&1 &
  pids="$pids $!"
}

${configure}
start master ${shellQuote(nodeScript(configure, master))}
await 'is_listening $port'
for host in $hosts; do
  node=\${host%,*} cores=\${host#*,}
  start "worker-$node" ${shellQuote(nodeScript(configure, worker))}
  is_first=
done
${isReady ? `await ${shellQuote(isReady)}` : ''}
"$@" &
task=$!
while kill -0 $task 2>/dev/null; do check; sleep 0.2; done
wait $task
code=$? task=
stop $code`;
  return ['sh', '-c', script, 'mapek-cluster', ...command];
}

/** The body of a here-document, in which the shell expands variables. */
export const hereDocument = (lines: readonly string[]): string => ['<<END', ...lines, 'END'].join('\n');
