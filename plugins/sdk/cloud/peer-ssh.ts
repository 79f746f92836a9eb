import { RefusedError } from 'mapek/plugin';
import { outputOf, shellQuote, scriptOutput, shellCommand, type Host } from '../kit/index.js';

const PORT = 2222;
/** A node's set-up lines run before its sshd does. */
const PEER_TIMEOUT_S = 600;

const MAKE_KEY = `set -e
PATH=$PATH:/usr/sbin
for program in ssh sshd ssh-keygen; do command -v $program >/dev/null || exit 0; done
mkdir -p "$1/peers"
cd "$1/peers"
[ -e key.pub ] || { rm -f key; ssh-keygen -q -t ed25519 -N '' -f key; }
pwd
cat key.pub key`;

/** How the nodes of one part reach each other. */
export interface PeerSsh {
  /** Points each MPI at our `ssh`. */
  env: Record<string, string>;
  /** Runs an sshd whose sessions have the caller's variables and working folder. */
  serve(address: string): string[];
}

/**
 * Lets the nodes of a part, and nobody else, log in to each other. The machine's own sshd would not do: a pod has
 * none, and its sessions would miss what the set-up lines loaded.
 */
export async function setUpPeerSsh(hosts: readonly Host[], root: string): Promise<PeerSsh> {
  const made = await outputOf(hosts[0]!, shellCommand(MAKE_KEY, root));
  if (!made) throw new RefusedError("a job on several nodes needs OpenSSH's client and server in its image");
  const [folder, publicKey, ...privateKey] = made.split('\n') as [string, string, ...string[]];

  const files = {
    key: privateKey.join('\n'),
    authorized: `${publicKey}\n`,
    known: `* ${publicKey}\n`,
    ssh: `#!/bin/sh
exec ssh -F /dev/null -p ${PORT} -i ${folder}/key -o UserKnownHostsFile=${folder}/known -o StrictHostKeyChecking=yes \\
  -o BatchMode=yes -o ConnectionAttempts=${PEER_TIMEOUT_S} -o LogLevel=ERROR "$@"
`,
    session: `. ${folder}/variables 2>/dev/null
cd "$MAPEK_FOLDER/work" && eval "$SSH_ORIGINAL_COMMAND"
`,
    serve: `PATH=$PATH:/usr/sbin
export -p >${folder}/variables
mkdir -p /run/sshd 2>/dev/null
exec "$(command -v sshd)" -D -e -f /dev/null -p ${PORT} -h ${folder}/key -o "ListenAddress=$1" -o PidFile=none \\
  -o AuthorizedKeysFile=${folder}/authorized -o AuthenticationMethods=publickey -o StrictModes=no -o LogLevel=ERROR \\
  -o MaxStartups=1000 -o 'ForceCommand=sh ${folder}/session'
`,
  };
  const write = Object.entries(files).map(
    ([name, text]) => `printf %s ${shellQuote(text)} >draft.$$; mv draft.$$ ${name}`,
  );
  const script = ['set -e', 'umask 077', `mkdir -p ${folder}`, `cd ${folder}`, ...write, 'chmod +x ssh', ''].join('\n');
  await Promise.all(hosts.map((host) => scriptOutput(host, script)));

  const agents = [
    'MAPEK_SSH',
    'OMPI_MCA_plm_rsh_agent',
    'PRTE_MCA_plm_ssh_agent',
    'HYDRA_LAUNCHER_EXEC',
    'I_MPI_HYDRA_BOOTSTRAP_EXEC',
  ];
  return {
    env: Object.fromEntries(agents.map((name) => [name, `${folder}/ssh`])),
    serve: (address) => ['sh', `${folder}/serve`, address],
  };
}
