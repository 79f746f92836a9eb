import { mkdir } from 'node:fs/promises';
import { posix } from 'node:path';
import { RefusedError, type LogQuery, type Order } from 'mapek/plugin';
import { packEntries } from './archive.js';
import { cancelScript, parseStates, stateScript, type FolderState } from './claims.js';
import { collectFiles } from './collect.js';
import { outputOf, scriptOutput, type Host } from './host.js';
import { listEntries, writeEntries } from './layout.js';
import { shellQuote, shellCommand } from './shell.js';
import type { LaunchHints } from './wrapper.js';

/** Removing a large folder prints nothing for a long time. */
const RELEASE_TIMEOUT_S = 600;
const RELEASES_KEPT_DAYS = 30;

// The archive is unpacked aside and then renamed, so that a second start never writes under a running job.
// If another start renames its copy first, `mv` either fails or moves this copy into that one.
// A release that came meanwhile has cancelled the folder if it saw it. Otherwise the folder is removed here.
const STAGE = `mkdir -p "$1/.released" && cd "$1" || exit
[ ! -e ".released/$2" ] || exit 0
if [ ! -e "$2" ]; then
  draft=$2.$$
  mkdir -m 700 "$draft" || exit
  tar -xof - -C "$draft" && [ -e "$draft/run.sh" ] && { [ -e "$2" ] || mv "$draft" "$2"; }
  rm -rf "$draft" "$2/$draft"
  if [ -e ".released/$2" ]; then
    [ -e "$2/cancelled" ] || rm -rf "$2"
    exit 0
  fi
  [ -e "$2/run.sh" ] || exit 1
fi
printf %s "$PWD/$2"`;

// The empty file keeps a controller that wakes from a long pause from staging and running the attempt anew.
const MARK_RELEASED = `set -e
mkdir -p "$1/.released"
cd "$1"
: >".released/$2"
find .released -type f -mtime +${RELEASES_KEPT_DAYS} -exec rm -f {} + || :`;

// A start may have placed the folder since the attempt was cancelled.
const RELEASE_KEEPING_FILES = `${MARK_RELEASED}
[ ! -e "$2" ] || : >"$2/cancelled"`;

// `rm` also fails when a start or another release changes the files under it, so only the result counts.
const RELEASE = `${MARK_RELEASED}
rm -rf "$2" "$2".* 2>/dev/null && exit
chmod -R u+rwX "$2" 2>/dev/null || :
rm -rf "$2" "$2".* || [ ! -e "$2" ]`;

/** The attempts' folders on one host. Every method may be repeated. */
export class AttemptFolders {
  /**
   * @param root Where the host keeps the folders: absolute, or relative to where its programs start, which over SSH is the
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
  async stage(order: Order, hints: LaunchHints = {}): Promise<string> {
    const entries = await listEntries(order, hints, this.root === undefined);
    if (this.root === undefined) {
      await writeEntries(order.folder, entries);
      return order.folder;
    }
    const path = await outputOf(this.host, shellCommand(STAGE, this.root, order.token), {
      input: packEntries(entries),
      label: 'staging',
    });
    if (!path) throw new RefusedError(`the attempt ${order.token} is over`);
    return path;
  }

  /** Starts a staged part on the host itself, without a scheduler. The part outlives the connection. */
  async spawn(order: Order, part: number): Promise<void> {
    const script =
      '[ -e "$1/run.sh" ] && command -v setsid && { setsid sh "$1/run.sh" "$2" </dev/null >/dev/null 2>&1 & }';
    await outputOf(this.host, shellCommand(script, this.pathOf(order), String(part)));
  }

  /** One call for all orders. The state of an order is missing if its folder is. */
  async states(orders: readonly Order[]): Promise<(FolderState | undefined)[]> {
    return parseStates(await scriptOutput(this.host, stateScript(orders.map((order) => this.pathOf(order)))));
  }

  /** Keeps further parts from starting, and stops those that run on the host itself. */
  async cancel(order: Order): Promise<void> {
    await scriptOutput(this.host, cancelScript(this.pathOf(order)));
  }

  logs(order: Order, { part, stream, mostBytes }: LogQuery): Promise<string> {
    return this.tail(order, `part-${part}/${stream}`, mostBytes);
  }

  /** The end of a file in the attempt's folder. Empty if there is none. */
  tail(order: Order, name: string, mostBytes: number): Promise<string> {
    const path = shellQuote(`${this.pathOf(order)}/${name}`);
    return scriptOutput(this.host, `[ ! -e ${path} ] || tail -c ${shellQuote(mostBytes)} ${path}`);
  }

  /** As `Backend.collect`. */
  async collect(order: Order, { keepWork }: { keepWork: boolean }): Promise<void> {
    if (this.root === undefined) return;
    const [state] = keepWork ? await this.states([order]) : [];
    const keeps = (part: number): boolean => keepWork && state?.claims.get(part)?.outcome?.exitCode !== 0;
    await collectFiles(this.host, this.pathOf(order), order, keeps);
  }

  /** Removes the host's copy, unless `keepFiles` is set. The attempt cannot be run after this. */
  async release(order: Order, { keepFiles = false } = {}): Promise<void> {
    if (this.root === undefined) await mkdir(order.folder, { recursive: true });
    await this.cancel(order);
    if (this.root === undefined) return;
    const command = shellCommand(keepFiles ? RELEASE_KEEPING_FILES : RELEASE, this.root, order.token);
    await outputOf(this.host, command, { timeoutS: RELEASE_TIMEOUT_S });
  }
}
