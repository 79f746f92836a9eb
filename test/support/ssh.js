import { join } from 'node:path';

const folder = process.env.MAPEK_TEST_SSH ?? '';

/** How to reach the sshd that `start_sshd` of test/backends/services.sh runs. */
export const ssh = {
  host: '127.0.0.1',
  port: 2222,
  user: 'root',
  identityFile: join(folder, 'user-key'),
  knownHostsFile: join(folder, 'known-hosts'),
  configFile: '/dev/null',
};

export const hostKeyFile = join(folder, 'host-key.pub');
export const remoteHome = join(folder, 'home');
