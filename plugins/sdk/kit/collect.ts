import { appendFile, mkdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { Readable } from 'node:stream';
import picomatch from 'picomatch';
import type { Order } from 'mapek/plugin';
import { decodeName, unpack, type RawName } from './archive.js';
import { outputOf, textOf, type Host, type RunOptions } from './host.js';
import { shellCommand } from './shell.js';

/** Searching a large folder prints nothing for a long time. */
const TIMEOUT_S = 600;
const MAX_NOTES = 20;

// The scripts use only what GNU, BSD and BusyBox have in common. A name arrives ended by NUL, so it may hold any byte.
const ENTER = 'cd "$1" 2>/dev/null || exit 0';
/**
 * Lists all but folders. Unless it is a plain file that anyone may read, a name follows a letter and a slash: `F` for a
 * file, `D` for a link to a folder, `U` for an unreadable file or a loop of links, and `X` for a dangling link or a pipe.
 */
const CLASSIFY = `-type f -perm -444 -print0 -o ! -type d -exec sh -c 'for name; do
  if [ -f "$name" ] && [ -r "$name" ]; then kind=F
  elif [ -d "$name" ]; then kind=D
  elif [ -f "$name" ] || LC_ALL=C ls -L "$name" 2>&1 >/dev/null | grep -qE "(links|loop|denied)$"; then kind=U
  else kind=X; fi
  printf "%s/%s\\\\0" $kind "$name"
done' sh {} +`;
/** The folder is a copy that is about to be removed, so files that the job made unreadable can be opened up. */
const LIST = `${ENTER}
find part-* -type d ! -perm -500 -exec chmod u+rx {} \\; -o -type f ! -perm -400 -exec chmod u+r {} \\; 2>/dev/null
find part-* ${CLASSIFY}`;
/** `find` reports a loop of links with a failure, after it has listed everything else. */
const LIST_LINKED = `${ENTER}
export MAPEK_FIND="$2"
xargs -0 -n 1 sh -c 'eval "find -L \\"\\$0/\\" $MAPEK_FIND"; :'`;
/** GNU tar would read backslashes in the names as escapes. */
const PACK = 'cd "$1" && TAR_OPTIONS=--no-unquote xargs -0 tar -chf -';

/**
 * Copies the streams and outputs of an attempt from `path` on the host into the order's folder, with links followed.
 * For the parts that `keepsWork` accepts it copies the whole working folder, apart from the inputs. An output that
 * cannot be copied is named in the part's file `uncollected`, for which the workspace fails the part.
 */
export async function collectFiles(
  host: Host,
  path: string,
  order: Order,
  keepsWork: (part: number) => boolean,
): Promise<void> {
  const run = (script: string, names: RawName[], output: RunOptions['output']): Promise<unknown> => {
    const input = Readable.from([Buffer.from(names.map((name) => `${name}\0`).join(''), 'latin1')]);
    return outputOf(host, shellCommand(script, path, CLASSIFY), {
      input,
      output,
      timeoutS: TIMEOUT_S,
      label: 'collecting',
    });
  };
  const { isWanted, mayHoldOutput } = matchers(order, keepsWork);
  const found = { F: new Set<RawName>(), D: new Set<RawName>(), U: new Set<RawName>(), X: new Set<RawName>() };
  const list = (script: string, names: RawName[]): Promise<unknown> =>
    run(script, names, async (bytes) => {
      for (const line of (await textOf(bytes, 'latin1')).split('\0')) {
        const [, kind = 'F', listed] = /^(?:([FDUX])\/)?(.*)$/s.exec(line)!;
        const name = posix.normalize(listed!);
        if ((kind === 'D' ? mayHoldOutput : isWanted)(decodeName(name))) found[kind as keyof typeof found].add(name);
      }
    });

  await list(LIST, []);
  if (found.D.size) await list(LIST_LINKED, [...found.D]);
  let copied = new Set<RawName>();
  if (found.F.size)
    await run(PACK, [...found.F], async (bytes) => void (copied = await unpack(bytes, order.folder, found.F)));

  const uncopied = [...found.U, ...[...found.F].filter((name) => !copied.has(name))];
  await appendNotes(order, uncopied, 'uncollected', (name) => `the output ${name} cannot be read on ${host.name}`);
  await appendNotes(order, [...found.X], 'stderr', (name) => `mapek: ${name} is not a file, and was not collected`);
}

/** Appends a line about each of the first names to a file in the folder of its part. */
async function appendNotes(
  order: Order,
  names: RawName[],
  file: string,
  note: (name: string) => string,
): Promise<void> {
  const counts = new Map<string, number>();
  for (const name of names) {
    const [part = '', , ...path] = decodeName(name).split('/');
    const count = (counts.get(part) ?? 0) + 1;
    counts.set(part, count);
    if (count > MAX_NOTES) continue;
    await mkdir(join(order.folder, part), { recursive: true });
    const more = count === MAX_NOTES ? '; any further ones are not listed' : '';
    await appendFile(join(order.folder, part, file), `${note(JSON.stringify(path.join('/')))}${more}\n`);
  }
}

type Matcher = (path: string) => boolean;

function matchers(order: Order, keepsWork: (part: number) => boolean): Record<'isWanted' | 'mayHoldOutput', Matcher> {
  const outputs = order.outputs.map((pattern) => posix.normalize(pattern).replace(/\/$/, ''));
  const options = { dot: true, flags: 's' };
  const matches = picomatch(
    outputs.flatMap((pattern) => [pattern, posix.join(pattern, '**')]),
    options,
  );
  // A folder's name may hold characters that are special in a pattern.
  const isOutput: Matcher = (name) => matches(name) || outputs.some((folder) => name.startsWith(`${folder}/`));
  const parents = outputs.flatMap((pattern) =>
    [...pattern.matchAll(/\//g)].map(({ index }) => pattern.slice(0, index)),
  );
  const isParent = picomatch(parents.filter(Boolean), options);
  const inputs = new Set(
    order.parts.flatMap(({ index, inputs }) => inputs.map(({ name }) => `part-${index}/work/${name}`)),
  );
  const split = (path: string): (string | undefined)[] =>
    /^part-(\d+)\/(?:stdout|stderr|work\/(.+))$/s.exec(path) ?? [];
  return {
    isWanted(path) {
      const [, part, name] = split(path);
      return part !== undefined && (!name || isOutput(name) || (keepsWork(Number(part)) && !inputs.has(path)));
    },
    mayHoldOutput(path) {
      const [, , name] = split(path);
      return name !== undefined && (isOutput(name) || isParent(name));
    },
  };
}
