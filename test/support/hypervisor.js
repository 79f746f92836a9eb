import { sandbox } from './sandbox.js';

const PORT = 2200;

const SSHD = `set -e
mkdir /run/sshd
printf '%s\\n' "$3" >/run/authorized
(umask 077; printf %s "$2" >/run/host-key)
exec /usr/sbin/sshd -D -f /dev/null -h /run/host-key -o ListenAddress=$1 -o PidFile=none \\
  -o AuthorizedKeysFile=/run/authorized`;

export const cloudConfigIn = (userData) => JSON.parse(atob(userData).replace(/^#cloud-config\n/, ''));

async function bootQuickly(userData, address, port) {
  const { users, ssh_keys } = cloudConfigIn(userData);
  const { name, ssh_authorized_keys } = users.at(-1);
  const machine = await sandbox(`vm-${address.replaceAll('.', '-')}`, name);
  machine.spawn(['sh', '-c', SSHD, 'sh', `${address}:${port}`, ssh_keys.ed25519_private, ssh_authorized_keys[0]]);
  return machine;
}

let made = 0;

/**
 * moto and Nova's fake driver start nothing, and hand out addresses that are not ours. This gives each of their
 * machines a sandbox on a loopback address, with the account and the keys that the cloud holds in its user data.
 */
export function hypervisor(userDataOf, boot = bootQuickly) {
  const machines = new Map();

  function address({ id, privateAddress }) {
    if (!privateAddress) return undefined;
    if (!machines.has(id)) {
      const address = `127.1.${made >> 7}.${(made++ % 128) + 1}`;
      machines.set(id, { address, booted: userDataOf(id).then((userData) => boot(userData, address, PORT)) });
    }
    return machines.get(id).address;
  }

  return {
    /** For the backend's options. */
    access: { address, peerAddress: address, ssh: { port: PORT, configFile: '/dev/null' } },
    machineOf: (id) => machines.get(id).booted,
    async stop() {
      for (const { booted } of machines.values()) (await booted).stop();
    },
  };
}
