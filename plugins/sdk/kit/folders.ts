import { mkdir } from 'node:fs/promises';
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { RefusedError, type LogQuery, type Order } from 'mapek/plugin';
import { archiveOf, unpack } from './archive.js';
import { cancelScript, parseStates, stateScript, type FolderState } from './claims.js';
import { outputOf, scriptOutput, type Host } from './host.js';
import { layOut, layoutOf } from './layout.js';
import { quoted } from './shell.js';
import type { Placing } from './wrapper.js';

/** Removing a large folder, or searching one, prints nothing for long. */
const SLOW = { timeoutS: 600 };
const RELEASES_KEPT_DAYS = 30;

// Unpacked beside its place and then moved, so that a second start never writes under a running job.
const STAGE = `set -e
mkdir -p "$1/.released"
cd "$1"
[ ! -e ".released/$2" ] || exit 0
if [ ! -e "$2" ]; then
  mkdir -m 700 "$2.$$"
  tar -xof - -C "$2.$$"
  [ -e "$2.$$/run.sh" ]
  [ -e "$2" ] || [ -e ".released/$2" ] || mv "$2.$$" "$2"
  rm -rf "$2.$$"
fi
printf %s "$PWD/$2"`;

// The empty file keeps a controller that wakes from a long pause from staging and running the attempt anew.
const RELEASE = `set -e
mkdir -p "$1/.released"
cd "$1"
: >".released/$2"
rm -rf "$2" "$2".* 2>/dev/null || { chmod -R u+rwX "$2"; rm -rf "$2"; }
find .released -type f -mtime +${RELEASES_KEPT_DAYS} -exec rm -f {} + || :`;

const LIST = `cd "$1" 2>/dev/null || exit 0
find part-* -type d ! -perm -500 -prune -o -type f -perm -400 -print0 -o -type l -exec test -f {} -a -r {} \\; -print0`;

/** The attempts' folders on one host. Every method may be repeated. */
export class AttemptFolders {
  /**
   * @param root Where the host keeps them: absolute, or relative to where its programs start, which over SSH is the
   * home folder. Leave it out where the host sees the controller's files under the same paths. Nothing is copied then.
   */
  constructor(
    private readonly host: Host,
    private readonly root?: string,
  ) {}

  pathOf({ folder, token }: Order): string {
    return this.root === undefined ? folder : posix.join(this.root, token);
  }

  /** Puts the inputs, the kept files and the wrapper in place. Returns the folder's absolute path. */
  async stage(order: Order, placing: Placing = {}): Promise<string> {
    const entries = await layoutOf(order, placing);
    if (this.root === undefined) {
      await layOut(order.folder, entries);
      return order.folder;
    }
    const path = await outputOf(this.host, sh(STAGE, this.root, order.token), {
      input: archiveOf(entries),
      label: 'staging',
    });
    if (!path) throw new RefusedError(`the attempt ${order.token} is over`);
    return path;
  }

  /** Begins a staged part on the host itself, where there is no scheduler. It outlives the connection. */
  async spawn(order: Order, part: number): Promise<void> {
    const script =
      '[ -e "$1/run.sh" ] && command -v setsid && { setsid sh "$1/run.sh" "$2" </dev/null >/dev/null 2>&1 & }';
    await outputOf(this.host, sh(script, this.pathOf(order), String(part)));
  }

  /** One call for all orders. The state of an order is missing if its folder is. */
  async states(orders: readonly Order[]): Promise<(FolderState | undefined)[]> {
    return parseStates(await scriptOutput(this.host, stateScript(orders.map((order) => this.pathOf(order)))));
  }

  /** No part begins after this, and those that run on the host itself are stopped. */
  async cancel(order: Order): Promise<void> {
    await scriptOutput(this.host, cancelScript(this.pathOf(order)));
  }

  logs(order: Order, { part, stream, mostBytes }: LogQuery): Promise<string> {
    return this.tail(order, `part-${part}/${stream}`, mostBytes);
  }

  /** The end of a file in the attempt's folder. Empty if there is none. */
  tail(order: Order, name: string, mostBytes: number): Promise<string> {
    const path = quoted(`${this.pathOf(order)}/${name}`);
    return scriptOutput(this.host, `[ ! -e ${path} ] || tail -c ${quoted(mostBytes)} ${path}`);
  }

  /** As `Backend.collect`. */
  async collect(order: Order, { keepWork }: { keepWork: boolean }): Promise<void> {
    if (this.root === undefined) return;
    const path = this.pathOf(order);
    const [state] = keepWork ? await this.states([order]) : [];
    const keeps = (part: number): boolean => keepWork && state?.claims.get(part)?.outcome?.exitCode !== 0;
    const listed = await outputOf(this.host, sh(LIST, path), SLOW);
    const wanted = listed.split('\0').filter(wantedOf(order, keeps));
    if (wanted.length === 0) return;
    await outputOf(this.host, ['tar', '-chf', '-', '-C', path, '--null', '-T', '-'], {
      input: wanted.map((name) => `${name}\0`).join(''),
      output: (bytes) => unpack(bytes, order.folder, new Set(wanted)),
    });
  }

  /** Removes the host's copy. The attempt cannot be run after this. */
  async release(order: Order): Promise<void> {
    if (this.root === undefined) await mkdir(order.folder, { recursive: true });
    await this.cancel(order);
    if (this.root !== undefined) await outputOf(this.host, sh(RELEASE, this.root, order.token), SLOW);
  }
}

const sh = (script: string, ...args: string[]): string[] => ['sh', '-c', script, 'sh', ...args];

function wantedOf({ outputs, parts }: Order, keeps: (part: number) => boolean): (path: string) => boolean {
  const patterns = outputs.flatMap((pattern) => [posix.normalize(pattern), posix.join(pattern, '**')]);
  const isOutput = picomatch(patterns, { dot: true, flags: 's' });
  const inputs = new Set(parts.flatMap(({ index, inputs }) => inputs.map(({ name }) => `part-${index}/work/${name}`)));
  return (path) => {
    const [, part, name] = /^part-(\d+)\/(?:stdout|stderr|work\/(.+))$/s.exec(path) ?? [];
    // A name that is not UTF-8 cannot be asked for again.
    if (part === undefined || posix.normalize(path) !== path || path.includes('\uFFFD')) return false;
    return name === undefined || isOutput(name) || (keeps(Number(part)) && !inputs.has(path));
  };
}
