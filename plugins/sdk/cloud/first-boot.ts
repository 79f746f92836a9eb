import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RefusedError } from 'mapek/plugin';
import { describeFailure, localHost } from '../kit/index.js';
import type { Entries, Journal, KeyPair } from './journal.js';

export const ACCOUNT = 'mapek';
/** The journal's copy of the user's private key, in the form that `ssh` reads. */
export const IDENTITY = 'identity';

/** Keys that serve one attempt. The machines are given theirs, so we know it before we first connect. */
export async function keysOf(journal: Journal): Promise<Entries['keys']> {
  if (!(await journal.read('keys'))) {
    await journal.add('keys', { host: await keyPair(), user: await keyPair() });
  }
  const keys = (await journal.read('keys'))!;
  await journal.put(IDENTITY, keys.user.private);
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

/** cloud-init's user data in base64: our account, the host key, and the timer that ends the machine's life. */
export function userDataOf({ host, user }: Entries['keys'], lifetimeS: number, site: Record<string, unknown>): string {
  const account = {
    name: ACCOUNT,
    shell: '/bin/bash',
    sudo: 'ALL=(ALL) NOPASSWD:ALL',
    ssh_authorized_keys: [user.public],
  };
  const config = {
    ...site,
    // `bootcmd` runs first and at every boot, when `shutdown +N` cannot yet reach logind.
    bootcmd: [timerOf(lifetimeS), ...[site.bootcmd ?? []].flat()],
    users: [...[site.users ?? 'default'].flat(), account],
    ssh_keys: { ed25519_private: host.private, ed25519_public: host.public },
  };
  return Buffer.from(`#cloud-config\n${JSON.stringify(config)}\n`).toString('base64');
}

/** It counts from the first boot, so a reboot buys no time. cloud-init keeps that folder for each instance. */
const timerOf = (lifetimeS: number): string => `(
born=/var/lib/cloud/instance/mapek-born now=$(date +%s)
[ -s $born ] || echo $now >$born
read -r first <$born
age=$((now - \${first:-$now}))
[ $age -ge ${lifetimeS} ] || sleep $((${lifetimeS} - (age > 0 ? age : 0)))
poweroff
) </dev/null >/dev/null 2>&1 &`;
