import { sandbox } from './sandbox.js';

const PORT = 2200;

const SSHD = `set -e
mkdir /run/sshd
printf '%s\\n' "$3" >/run/authorized
(umask 077; printf %s "$2" >/run/host-key)
exec /usr/sbin/sshd -D -f /dev/null -p ${PORT} -h /run/host-key -o ListenAddress=$1 -o PidFile=none \\
  -o AuthorizedKeysFile=/run/authorized`;

export const cloudConfigIn = (userData) => JSON.parse(atob(userData).replace(/^#cloud-config\n/, ''));

/**
 * moto and Nova's fake driver start nothing, and hand out addresses that are not ours. This gives each of their
 * machines a sandbox on a loopback address, with the account and the keys that the cloud holds in its user data.
 */
export function hypervisor(userDataOf) {
  const machines = new Map();

  async function boot(id, address) {
    const { users, ssh_keys } = cloudConfigIn(await userDataOf(id));
    const { name, ssh_authorized_keys } = users.at(-1);
    const machine = await sandbox(`vm-${address.replaceAll('.', '-')}`, name);
    machine.spawn(['sh', '-c', SSHD, 'sh', address, ssh_keys.ed25519_private, ssh_authorized_keys[0]]);
    return machine;
  }

  function address({ id, privateAddress }) {
    if (!privateAddress) return undefined;
    if (!machines.has(id)) {
      const address = `127.1.${machines.size >> 7}.${(machines.size % 128) + 1}`;
      machines.set(id, { address, booted: boot(id, address) });
    }
    return machines.get(id).address;
  }

  return {
    /** For the backend's options. */
    access: { address, peerAddress: address, ssh: { port: PORT, configFile: '/dev/null' } },
    async stop() {
      for (const { booted } of machines.values()) (await booted).stop();
    },
  };
}
