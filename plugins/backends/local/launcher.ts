import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { unlessMissing, type Order } from 'mapek/plugin';
import { writeOnce } from '../../sdk/atomic-file.js';
import { identify, type ProcessIdentity } from './processes.js';

/** The content of an attempt's `claim.json`. With neither process, the attempt was withdrawn and must not run. */
export type LocalHandle = {
  host: string;
  /** The process that starts the wrapper of each part in turn. */
  launcher?: ProcessIdentity;
  transferS?: number;
  /** In place of `launcher`, in an attempt that format 1 stored. */
  supervisor?: ProcessIdentity;
};

/**
 * Waits for its input to close, which also happens if the controller dies. Starts the parts only if the claim has its
 * pid.
 */
const LAUNCHER = `read -r _
read -r claim <claim.json
case $claim in *'"pid":'$$,*) ;; *) exit ;; esac
exec xargs -n 1 -P "$1" sh run.sh <<END
$2
END`;

export async function readClaim({ folder }: Order): Promise<LocalHandle | undefined> {
  const text = await readFile(join(folder, 'claim.json'), 'utf8').catch(unlessMissing);
  return text === undefined ? undefined : (JSON.parse(text) as LocalHandle);
}

/** Does nothing if the attempt already has a claim. */
export const writeClaim = ({ folder }: Order, claim: LocalHandle): Promise<boolean> =>
  writeOnce(join(folder, 'claim.json'), JSON.stringify(claim));

/** Starts a staged attempt's parts, at most `parallelParts` at a time, in processes that outlive the controller. */
export async function launch(
  order: Order,
  { parallelParts, env, transferS }: { parallelParts: number; env: NodeJS.ProcessEnv; transferS: number },
): Promise<LocalHandle> {
  const parts = order.parts.map(({ index }) => index).join(' ');
  const child = spawn('/bin/sh', ['-c', LAUNCHER, 'sh', String(parallelParts), parts], {
    cwd: order.folder,
    env,
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  await once(child, 'spawn');
  try {
    await writeClaim(order, { host: hostname(), launcher: identify(child.pid!), transferS });
  } finally {
    child.stdin.destroy();
    child.unref();
  }
  return (await readClaim(order))!;
}
