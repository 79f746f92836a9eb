// Shell functions that identify a part's processes. The wrapper and the scripts that inspect it share them.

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
 * Where tags do not work, the live descendants of `$root` stand in for the tagged processes.
 */
export const TAG_FUNCTIONS = `make_tag() { tag=$((\${2#*/} + 0)); tag=$((tag * 4194304 + $1)); }
set_tag() { ulimit -S -x "$1" || ulimit -S -w "$1"; } 2>/dev/null
tagged() { LC_ALL=C grep -ls "^Max file locks  *$tag " /proc/[0-9]*/limits; }
descendants() { for child in $(pgrep -P "$1" 2>/dev/null); do echo "$child"; descendants "$child"; done; }
find_processes() {
  pids=
  for pid in $(tagged); do pid=\${pid%/*}; pid=\${pid##*/}; identify "$pid" && pids="$pids $pid"; done
  [ -n "$pids" ] || [ -z "$root" ] || pids=$(descendants "$root")
  [ -n "$pids" ]
}
kill_processes() {
  rounds=0
  while find_processes && [ $((rounds += 1)) -le 100 ]; do kill -s KILL $pids 2>/dev/null; sleep 0.05; done
}`;

/**
 * Prints four figures for the processes whose /proc files it is given, in KiB but for the last: the memory that they
 * hold, with shared pages counted once and mapped files left out; the highest high-water mark, less the files now
 * mapped; the most that one has mapped; and 1 if one is a scheduler's launcher, whose tasks are out of sight.
 */
export const MEASURE_MEMORY = `awk '
function load(file,  line, word) {
  while ((getline line < file) > 0) { split(line, word); of[word[1]] = word[2] }
  close(file)
}
BEGIN {
  for (i = 1; i < ARGC; i++) {
    split("", of); folder = ARGV[i]; sub(/limits$/, "", folder)
    load(folder "status")
    if (ARGC > 2) load(folder "smaps_rollup")
    held += ("Pss_Anon:" in of) ? of["Pss_Anon:"] + of["Pss_Shmem:"] : of["RssAnon:"] + of["RssShmem:"]
    if (of["VmHWM:"] - of["RssFile:"] > high) high = of["VmHWM:"] - of["RssFile:"]
    if (of["RssFile:"] + 0 > mapped) mapped = of["RssFile:"] + 0
    if (of["Name:"] == "srun") launcher = 1
  }
  printf "%.0f %.0f %.0f %d", held, high, mapped, launcher
}'`;
