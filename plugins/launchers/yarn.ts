import type { Launcher } from 'mapek/plugin';

type LaunchContext = NonNullable<Parameters<Launcher['wrap']>[3]>;

/**
 * The client's log names the application, which saves starting a second JVM in the seconds before SIGKILL. If even that
 * is too slow, the part's next attempt kills the application before it starts its own.
 */
const SCRIPT = `tag=$1 attempt=$2
shift 2
yarn=$(command -v "$(dirname "$(command -v "$1")")/yarn" || command -v yarn) || exec "$@"
ids() { grep -o 'application_[0-9]*_[0-9]*' | sort -u; }
tagged() { "$yarn" application -list -appTags "$tag" 2>/dev/null | ids; }
kill_all() { for id; do "$yarn" application -kill "$id" >&2; done; }
stop() {
  trap '' TERM INT HUP
  kill $client 2>/dev/null
  kill_all $(grep -s 'Submitted application' "$MAPEK_FOLDER/stderr" | tail -n 1 | ids)
  kill_all $(tagged)
  exit 143
}
[ "$attempt" = 1 ] || kill_all $(tagged)
trap stop TERM INT HUP
"$@" &
client=$!
wait $client`;

/** The same for all attempts of one part. YARN makes tags lower case. */
export const yarnTag = ({ jobId, part }: LaunchContext): string => `mapek-${jobId}-${part}`.toLowerCase();

/** A YARN application outlives its client. This wraps a command so that stopping it kills those with the part's tag. */
export function withYarnKill(command: readonly string[], context: LaunchContext): string[] {
  return ['sh', '-c', SCRIPT, 'mapek-yarn', yarnTag(context), String(context.attempt), ...command];
}
