import type { Order, PartOrder } from 'mapek/plugin';
import { prepareContainer } from './container.js';
import { commandLine, quoted } from './shell.js';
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
 * @param linkedInputs The files outside the attempt's folder that the part's inputs link to.
 */
export function taskScript(order: Order, part: PartOrder, hints: LaunchHints, linkedInputs: string[] = []): string {
  const { nodes, vcpus = 1, env, resource, launch, container } = order;
  const variables = { ...env, MAPEK_PART: part.index, MAPEK_NODES: nodes, MAPEK_RANKS: nodes * Math.ceil(vcpus) };
  const enterWork = 'cd "$MAPEK_FOLDER/work" || exit 1';
  const program = part.command[0] ?? '';
  const launcher = launch === 'mpi' ? `${hints.mpi ?? MPIRUN} ` : '';
  const missing = quoted(`cannot run ${JSON.stringify(program)}: there is no such program`);
  const names = [...Object.keys(variables), 'MAPEK_FOLDER', 'MAPEK_HOSTFILE'];
  return [
    FAIL_FUNCTION,
    ...(hints.hiddenFromProfile ?? []).map(
      (name) => `export ${name}="$MAPEK_HIDDEN_${name}"; unset MAPEK_HIDDEN_${name}`,
    ),
    ...Object.entries(variables).map(([name, value]) => `export ${quoted(`${name}=${value}`)}`),
    'export MAPEK_HOSTFILE="$MAPEK_FOLDER/hostfile"',
    enterWork,
    ...(resource.setup ?? []).map((line, i) => `eval ${quoted(line)} || mapek_fail 'set-up line ${i + 1} failed'`),
    enterWork,
    container ? prepareContainer(order, { variables: names, linkedInputs, isScheduled: !!hints.jobId }) : 'set --',
    ...(container || launcher ? [] : [`command -v -- ${quoted(program)} >/dev/null || mapek_fail ${missing} 127`]),
    `exec ${launcher}"$@" ${commandLine(part.command)} >&3 3>&-`,
    '',
  ].join('\n');
}
