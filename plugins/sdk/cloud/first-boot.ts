import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RefusedError } from 'mapek/plugin';
import { describeFailure, localHost } from '../kit/index.js';
import type { StateEntries, AttemptStateFiles, KeyPair } from './state-files.js';

export const ACCOUNT = 'mapek';
/** The state file with the user's private key, in the form that `ssh` reads. */
export const IDENTITY = 'identity';

/** One attempt's keys. We give the machines their host key, so the first connection can already verify it. */
export async function ensureKeys(files: AttemptStateFiles): Promise<StateEntries['keys']> {
  if (!(await files.read('keys'))) {
    await files.add('keys', { host: await keyPair(), user: await keyPair() });
  }
  const keys = (await files.read('keys'))!;
  await files.writeText(IDENTITY, keys.user.private);
  return keys;
}

async function keyPair(): Promise<KeyPair> {
  const folder = await mkdtemp(join(tmpdir(), 'mapek-keys-'));
  try {
    const [host, file] = [localHost(), join(folder, 'key')];
    const result = await host.run(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-C', ACCOUNT, '-f', file]);
    if (result.code !== 0) throw new RefusedError(describeFailure(host, 'ssh-keygen', result));
    return { private: await readFile(file, 'utf8'), public: (await readFile(`${file}.pub`, 'utf8')).trim() };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** cloud-init's user data in base64: our account, the host key, and the power-off timer. */
export function buildUserData(
  { host, user }: StateEntries['keys'],
  lifetimeS: number,
  site: Record<string, unknown>,
): string {
  const account = {
    name: ACCOUNT,
    shell: '/bin/bash',
    sudo: 'ALL=(ALL) NOPASSWD:ALL',
    ssh_authorized_keys: [user.public],
  };
  const config = {
    ...site,
    // `bootcmd` runs first and at every boot, when `shutdown +N` cannot yet reach logind.
    bootcmd: [poweroffTimer(lifetimeS), ...[site.bootcmd ?? []].flat()],
    users: [...[site.users ?? 'default'].flat(), account],
    ssh_keys: { ed25519_private: host.private, ed25519_public: host.public },
  };
  return Buffer.from(`#cloud-config\n${JSON.stringify(config)}\n`).toString('base64');
}

/** Counts from the first boot, so a reboot does not extend the lifetime. cloud-init keeps that folder for each instance. */
const poweroffTimer = (lifetimeS: number): string => `(
born=/var/lib/cloud/instance/mapek-born now=$(date +%s)
[ -s $born ] || echo $now >$born
read -r first <$born
age=$((now - \${first:-$now}))
[ $age -ge ${lifetimeS} ] || sleep $((${lifetimeS} - (age > 0 ? age : 0)))
poweroff
) </dev/null >/dev/null 2>&1 &`;
