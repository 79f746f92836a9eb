import { z } from 'zod';
import { InputError } from 'mapek/plugin';
import { localHost, type Host } from '../host.js';
import { shellQuote, shellCommand } from '../shell.js';
import { sshHost, sshSchema } from '../ssh.js';

const DEFAULT_FOLDER = '.mapek/attempts';

/** The options of every batch backend. */
export const clusterSchema = z.strictObject({
  /** The name that resources use as their `backend`. Needed to distinguish two clusters. */
  name: z.string().min(1).optional(),
  /** The login node. Default: this host. */
  ssh: z.union([z.string().transform((host) => ({ host })), sshSchema]).optional(),
  /** A folder that the login node shares with the nodes, to which each attempt's files are copied. */
  folder: z
    .string()
    .regex(/^(?!~)./, 'must be absolute, or relative to the home folder with no ~')
    .optional(),
  /** Whether the nodes see the controller's files under the same paths. Default: true with no `ssh` and no `folder`. */
  shared: z.boolean().optional(),
  /** Shell lines that make the scheduler's commands usable on the login node. */
  prepare: z.array(z.string()).optional(),
  pollS: z.number().positive().default(10),
  /** How long one of the scheduler's commands may take. */
  timeoutS: z.number().positive().default(60),
  /** How long after a job's end its record and its files may take to appear. */
  lagS: z.number().min(0).default(90),
  /** How long a job that has left no trace stays unknown, before it counts as lost. */
  lostAfterS: z.number().min(0).default(600),
  /** The most tasks in one array. Larger studies are sent as several. */
  arraySize: z.int().min(1).default(1000),
});
export type ClusterOptions = z.output<typeof clusterSchema>;

/** The login node, and where it keeps attempts. */
export interface Cluster {
  host: Host;
  /** Runs the scheduler's commands, after the `prepare` lines. */
  client: Host;
  root?: string;
}

export function connectCluster({
  ssh,
  folder,
  shared = !ssh && !folder,
  prepare = [],
  timeoutS,
}: ClusterOptions): Cluster {
  if (shared && folder) throw new InputError('folder: has no use with "shared", under which nothing is copied');
  if (!shared && !ssh && !folder?.startsWith('/'))
    throw new InputError('folder: must be absolute where there is no "ssh"');
  const host = ssh ? sshHost(ssh) : localHost();
  const lines = prepare.map(
    (line, i) => `eval ${shellQuote(line)} </dev/null >&2 || { echo "prepare line ${i + 1} failed" >&2; exit 1; }`,
  );
  const before = lines.length ? shellCommand(`run() { ${lines.join('\n')}\n}; run; exec "$@"`) : [];
  const run: Host['run'] = (command, options) =>
    host.run([...before, ...command], { timeoutS, label: command[0], ...options });
  return { host, client: { ...host, run }, root: shared ? undefined : (folder ?? DEFAULT_FOLDER) };
}

/** A command that runs in the given folder. */
export const inFolder = (folder: string, command: readonly string[]): string[] =>
  shellCommand('cd "$1" && shift && exec "$@"', folder, ...command);
