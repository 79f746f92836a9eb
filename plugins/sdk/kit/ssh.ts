import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { validate } from 'mapek/plugin';
import { runProcess, textOf, type Bytes, type Host, type Result, type RunOptions } from './host.js';
import { commandLine } from './shell.js';

const word = z.string().regex(/^\w[\w.:%@-]*$|^::1$/, 'must be a plain name or address');
const path = z.string().regex(/^[^"\p{Cc}]+$/u, 'must be a path with no quote or control character');

export const sshSchema = z.strictObject({
  /** A name, an address, `user@name`, or an alias from ssh's own configuration. */
  host: word,
  user: word.optional(),
  port: z.int().min(1).max(65_535).optional(),
  /** The private key's file. By default ssh uses its agent and its usual keys. */
  identityFile: path.optional(),
  /** Where the host's key is listed, in place of ssh's usual files. */
  knownHostsFile: path.optional(),
  /** The host's public keys, such as `ssh-ed25519 AAAA…`, one a line. No others are then accepted. */
  hostKey: z.string().min(1).optional(),
  /** In place of `~/.ssh/config`. */
  configFile: path.optional(),
  /** More of ssh's `-o` settings, such as `ProxyJump`. They cannot switch off the check of the host's key. */
  settings: z.record(z.string().regex(/^[A-Za-z]+$/), z.union([z.string(), z.number()])).optional(),
  /** Whether calls share one connection. Default true. If false, ssh's own configuration decides. */
  multiplex: z.boolean().optional(),
});
export type SshOptions = z.input<typeof sshSchema>;

/** sshd allows ten sessions on a connection. Transfers get only some, so that they cannot hold up a poll. */
const MAX_SESSIONS = { calls: 5, transfers: 4 };
const SSH_FAILED = 255;
const KEY_ALIAS = 'mapek-host';
/** Separates what the account's start-up files print from the command's output. */
const MARK = '--mapek-output--';
// The account's shell may be csh or fish, which quote in other ways. So it sees only this, and the command follows
// as the first line of the input.
const BOOTSTRAP = `exec sh -c 'IFS= read -r line && eval "$line"'`;

/** A host reached with OpenSSH's client. It never prompts, and refuses a host whose key is unknown or has changed. */
export function sshHost(given: SshOptions): Host {
  const options = validate(sshSchema, given);
  const [calls, transfers] = [pLimit(MAX_SESSIONS.calls), pLimit(MAX_SESSIONS.transfers)];
  let folder: string | undefined;

  function ssh(...flags: string[]): string[] {
    // A long-lived controller's temporary files may be cleared away.
    if (!folder || !existsSync(folder)) {
      folder = mkdtempSync(join(tmpdir(), 'mapek-ssh-'));
      const keys = options.hostKey?.trim().split('\n') ?? [];
      writeFileSync(join(folder, 'keys'), keys.map((key) => `${KEY_ALIAS} ${key}\n`).join(''));
    }
    return ['ssh', ...sshFlags(options, folder), ...flags, '--', options.host];
  }

  async function run(command: readonly string[], runOptions: RunOptions): Promise<Result> {
    const { input = '', output, timeoutS, label = command[0] } = runOptions;
    const words = commandLine(command).replaceAll('\n', `'"$n"'`);
    const line = `n=$(printf '\\n.'); n=\${n%.}; printf %s ${MARK}; exec ${words}\n`;
    let stdout = '';
    let hasStarted = false;
    const read = output ?? (async (bytes: Bytes) => void (stdout = await textOf(bytes)));
    const { code, stderr } = await runProcess(`${label} on ${options.host}`, [...ssh(), BOOTSTRAP], process.env, {
      input: typeof input === 'string' ? line + input : prepend(line, input),
      output: (bytes) => read(afterMark(bytes, () => (hasStarted = true))),
      timeoutS,
    });
    // A disabled account may print a notice and end with status 0, which must not pass for an empty answer.
    if (code === SSH_FAILED || !hasStarted) {
      const message = stderr.trim().split(/\r?\n/).slice(-3).join(' ') || 'the account did not run the command';
      throw new Error(`ssh to ${options.host} failed: ${message}`);
    }
    return { code, stdout, stderr };
  }

  return {
    name: options.host,
    run: (command, how = {}) => (how.output || typeof how.input === 'object' ? transfers : calls)(run, command, how),
    async close() {
      if (!folder) return;
      if (options.multiplex !== false) await runProcess('ssh', ssh('-O', 'exit'), process.env, { timeoutS: 10 });
      rmSync(folder, { recursive: true, force: true });
      folder = undefined;
    },
  };
}

function sshFlags(options: SshOptions, folder: string): string[] {
  const file = (name?: string): string | undefined => name && `"${name.replaceAll('%', '%%')}"`;
  const knownHosts = options.hostKey ? join(folder, 'keys') : options.knownHostsFile;
  const settings = {
    BatchMode: 'yes',
    StrictHostKeyChecking: 'yes',
    NoHostAuthenticationForLocalhost: 'no',
    ForwardAgent: 'no',
    ClearAllForwardings: 'yes',
    RequestTTY: 'no',
    RemoteCommand: 'none',
    LogLevel: 'ERROR',
    User: options.user,
    Port: options.port,
    ...(options.identityFile && { IdentityFile: file(options.identityFile), IdentitiesOnly: 'yes' }),
    ...(knownHosts && { UserKnownHostsFile: file(knownHosts), GlobalKnownHostsFile: '/dev/null' }),
    ...(options.hostKey && { HostKeyAlias: KEY_ALIAS }),
    ...(options.multiplex !== false && {
      ControlMaster: 'auto',
      ControlPath: file(join(folder, 'socket')),
      ControlPersist: 60,
    }),
  };
  return [
    ...(options.configFile ? ['-F', options.configFile] : []),
    // Of two values for one setting, ssh takes the first.
    ...[settings, options.settings ?? {}, { ConnectTimeout: 20, ServerAliveInterval: 15 }]
      .flatMap((some) => Object.entries<string | number | undefined>(some))
      .flatMap(([name, value]) => (value === undefined ? [] : ['-o', `${name}=${value}`])),
  ];
}

async function* prepend(line: string, bytes: Bytes): Bytes {
  yield Buffer.from(line);
  yield* bytes;
}

async function* afterMark(bytes: Bytes, onMark: () => void): Bytes {
  let banner: Buffer | undefined = Buffer.alloc(0);
  for await (const chunk of bytes) {
    if (!banner) {
      yield chunk;
      continue;
    }
    banner = Buffer.concat([banner.subarray(-MARK.length), chunk]);
    const at = banner.indexOf(MARK);
    if (at < 0) continue;
    onMark();
    yield banner.subarray(at + MARK.length);
    banner = undefined;
  }
}
