import type { Order, PartOrder, StagedFile } from 'mapek/plugin';
import { prepareContainer } from './container.js';
import { commandLine, shellQuote } from './shell.js';
import type { LaunchHints } from './wrapper.js';

const MPIRUN = 'mpirun -np "$MAPEK_RANKS" -machinefile "$MAPEK_HOSTFILE"';
const FAIL_FUNCTION = `mapek_fail() {
  printf 'mapek: %s\\n' "$1" >&2
  printf '%s\\n' "$1" >"$MAPEK_FOLDER/claim/reason"
  exit "\${2:-1}"
}`;

/**
 * A part's `task.sh`, which runs the set-up lines and then the command. The command's output goes to descriptor 3, so
 * that what the login shell and the set-up lines print ends up in the error stream.
 *
 * @param linksInputs Whether the part's inputs are links to the originals, outside the attempt's folder.
 */
export function taskScript(order: Order, part: PartOrder, hints: LaunchHints, linksInputs: boolean): string {
  const linked = new Map(linksInputs ? part.inputs.map((file) => [file.source, file]) : []);
  const linkedInputs = [...linked.keys()];
  const { nodes, vcpus = 1, env, resource, launch, container } = order;
  const variables = { ...env, MAPEK_PART: part.index, MAPEK_NODES: nodes, MAPEK_RANKS: nodes * Math.ceil(vcpus) };
  const enterWork = 'cd "$MAPEK_FOLDER/work" || exit 1';
  const program = part.command[0] ?? '';
  const launcher = launch === 'mpi' ? `${hints.mpi ?? MPIRUN} ` : '';
  const missing = shellQuote(`cannot run ${JSON.stringify(program)}: there is no such program`);
  const names = [...Object.keys(variables), 'MAPEK_FOLDER', 'MAPEK_HOSTFILE'];
  return [
    FAIL_FUNCTION,
    ...inputCheckLines([...linked.values()].filter(({ modifiedMs }) => modifiedMs !== undefined)),
    ...(hints.hiddenFromProfile ?? []).map(
      (name) => `export ${name}="$MAPEK_HIDDEN_${name}"; unset MAPEK_HIDDEN_${name}`,
    ),
    ...Object.entries(variables).map(([name, value]) => `export ${shellQuote(`${name}=${value}`)}`),
    'export MAPEK_HOSTFILE="$MAPEK_FOLDER/hostfile"',
    enterWork,
    ...(resource.setup ?? []).map((line, i) => `eval ${shellQuote(line)} || mapek_fail 'set-up line ${i + 1} failed'`),
    enterWork,
    container ? prepareContainer(order, { variables: names, linkedInputs, isScheduled: !!hints.jobId }) : 'set --',
    ...(container || launcher ? [] : [`command -v -- ${shellQuote(program)} >/dev/null || mapek_fail ${missing} 127`]),
    `exec ${launcher}"$@" ${commandLine(part.command)} >&3 3>&-`,
    '',
  ].join('\n');
}

/**
 * Reads `count` lines of expected sizes and times, and then those of `stat`. Prints how many files precede the first
 * that differs. Some file systems, and some versions of `stat`, give only whole seconds.
 */
const FIRST_CHANGED = `NR <= count { bytes[NR] = $1; at[NR] = $2; next }
{
  i = NR - count; fraction = substr($4, 9) + 0; late = $2 + fraction - at[i]
  if ($1 != bytes[i] || late > 0.001 || late < (fraction ? -0.001 : -1)) { print i - 1; exit }
}`;

/** Lines that fail the part if a linked input has changed, as it may have while the part was queued. */
function inputCheckLines(files: readonly StagedFile[]): string[] {
  if (files.length === 0) return [];
  const expected = commandLine(files.map(({ bytes, modifiedMs }) => `${bytes} ${modifiedMs! / 1000}`));
  const found = `printf '%s\\0' "$@" | xargs -0 stat -L -c '%s %Y %y' 2>/dev/null`;
  return [
    `set -- ${commandLine(files.map(({ source }) => source))}`,
    'for mapek_input; do',
    '  [ -e "$mapek_input" ] || mapek_fail "the input $mapek_input has been deleted, or this node cannot see it"',
    'done',
    `mapek_same=$({ printf '%s\\n' ${expected}; ${found}; } | LC_ALL=C awk -v count=$# '${FIRST_CHANGED}')`,
    '[ -z "$mapek_same" ] || { shift $mapek_same; mapek_fail "the input $1 has changed since the job was submitted"; }',
    'set --',
  ];
}
