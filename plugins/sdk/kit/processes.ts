// Shell functions that identify a part's processes. The wrapper and the scripts that inspect it share them.

/** Matches the line of /proc/PID/limits that holds the tag. */
const TAG_LINE = '^Max file locks  *$tag ';
/** Beyond this, searching all processes is as quick. */
const MAX_IDS_CHECKED = 500;

/**
 * `identify PID` sets `$identity` to the boot id and start time of a live process, which no later process with that
 * id shares. It fails if the process has ended.
 */
export const IDENTIFY_FUNCTION = `identify() {
  [ -e /proc/self ] || { identity=/; kill -0 "$1" 2>/dev/null; return; }
  { read -r boot </proc/sys/kernel/random/boot_id && read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
  set -- \${stat##*) }
  identity=$boot/\${20}
  [ "$1" != Z ]
}`;

/**
 * A part's processes carry a tag: a number, derived from the wrapper's identity, in their soft limit on file locks.
 * Linux does not enforce that limit, but shows it in /proc and keeps it across fork, exec, setsid and `env -i`. A
 * control group would need privileges, and programs change their process group, session and environment.
 *
 * `make_tag PID IDENTITY` sets `$tag`, and `set_tag TAG` tags the calling shell; dash calls the limit -w, and bash -x.
 *
 * `find_processes [ID]` sets `$pids` to the tagged processes, and fails if there are none. With an id, it searches only
 * those that were started after that process. A daemon can fork and exit during the search, so one that finds nothing
 * goes on with the ids that were given out meanwhile. Where tags do not work, the live descendants of `$root` stand in
 * for the tagged processes.
 */
export const TAG_FUNCTIONS = `make_tag() { tag=$((\${2#*/} + 0)); tag=$((tag * 4194304 + $1)); }
set_tag() { ulimit -S -x "$1" || ulimit -S -w "$1"; } 2>/dev/null
descendants() { for child in $(pgrep -P "$1" 2>/dev/null); do echo "$child"; descendants "$child"; done; }
find_processes() {
  pids= after=$1
  for round in 1 2 3 4 5 6; do
    # The id of this empty command is the latest that was given out.
    : & wait $!
    files='/proc/[0-9]*/limits'
    if [ -n "$after" ] && [ $! -gt $after ] && [ $! -le $((after + ${MAX_IDS_CHECKED})) ]; then
      [ $! -gt $((after + 1)) ] || break
      files=
      while [ $((after += 1)) -lt $! ]; do
        if [ -n "$files" ] || [ -e /proc/$after ]; then files="$files /proc/$after/limits"; fi
      done
    fi
    after=$!
    [ -z "$files" ] || for pid in $(LC_ALL=C grep -ls "${TAG_LINE}" $files); do
      pid=\${pid%/*}; pid=\${pid##*/}
      identify "$pid" && pids="$pids $pid"
    done
    [ -z "$pids" ] || break
  done
  [ -n "$pids" ] || [ -z "$root" ] || pids=$(descendants "$root")
  [ -n "$pids" ]
}
kill_processes() {
  rounds=0
  while find_processes && [ $((rounds += 1)) -le 100 ]; do kill -s KILL $pids 2>/dev/null; sleep 0.05; done
}`;

/**
 * A command that prints four figures for the tagged processes, in KiB but for the last: the memory that they hold,
 * with shared pages counted once and mapped files left out; the highest high-water mark, less the files now mapped; the
 * most that one has mapped; and 1 if one is a scheduler's launcher, whose tasks are out of sight.
 *
 * The /proc folders of all other processes follow. Given back as `$untagged`, they are not read again.
 *
 * Finding shared pages walks the page tables, which is slow for a large process. It is left out where the plain sum is
 * no new `$peak`, or is within 2% of the largest process.
 */
export const MEASURE_MEMORY = `LC_ALL=C awk '
function load(file,  line, word) {
  while ((getline line < file) > 0) { split(line, word); of[word[1]] = word[2] }
  close(file)
}
function is_tagged(file,  line, found) {
  while (!found && (getline line < file) > 0) found = line ~ ARGV[1]
  close(file)
  return found
}
BEGIN {
  for (i = 3; ARGV[i] != "-"; i++) known[ARGV[i]]
  while (++i < ARGC) {
    folder = ARGV[i]
    if (folder in known || !is_tagged(folder "/limits")) { untagged[folder]; continue }
    split("", of); load(folder "/status")
    held += resident[folder] = of["RssAnon:"] + of["RssShmem:"]
    if (resident[folder] > largest) largest = resident[folder]
    if (of["VmHWM:"] - of["RssFile:"] > high) high = of["VmHWM:"] - of["RssFile:"]
    if (of["RssFile:"] + 0 > mapped) mapped = of["RssFile:"] + 0
    if (of["Name:"] == "srun") launcher = 1
  }
  if (held > ARGV[2] + 0 && held > 1.02 * largest) for (folder in resident) {
    split("", of); load(folder "/status"); load(folder "/smaps_rollup")
    held -= resident[folder]
    held += ("Pss_Anon:" in of) ? of["Pss_Anon:"] + of["Pss_Shmem:"] : of["RssAnon:"] + of["RssShmem:"]
  }
  printf "%.0f %.0f %.0f %d", held, high, mapped, launcher
  for (folder in untagged) printf " %s", folder
}' "${TAG_LINE}" $peak $untagged - /proc/[0-9]*`;
