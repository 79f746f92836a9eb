import { slurmId, slurmSeconds, slurmState } from '../../readers/index.js';
import type { Sighting } from '../../sdk/kit/index.js';

const MAX_NAMES = 100;
const ROW = /^mapek\|([^|]+)\|([^|]+)\|([^|]*)\|([^|]*)\|([^|]*)\|([^|]*)\|(.*)$/;

/** Lists ended jobs too, which Slurm keeps for some minutes even where it has no accounts. */
export function squeueCommand(names: ReadonlySet<string>): string[] {
  return [
    ...['squeue', '--me', '--all', '--array', '--states=all', '--noheader', '--format=mapek|%i|%T|%V|%S|%M|%j|%r'],
    ...(names.size <= MAX_NAMES ? [`--name=${[...names].join()}`] : []),
  ];
}

/** Times must be in seconds since 1970. */
export function parseSqueue(text: string): Sighting[] {
  return text.split('\n').flatMap((line) => {
    const [, written = '', word = '', submitted, started, used = '', name, why] = ROW.exec(line) ?? [];
    const { id, tasks = [undefined] } = slurmId(written) ?? {};
    if (!id) return [];
    const state = slurmState(word);
    const detail = why === 'None' ? undefined : why;
    const reason = state === 'queued' ? detail : [word, detail].filter(Boolean).join(': ');
    const times = { submittedAtS: Number(submitted) || undefined, startedAtS: Number(started) || undefined };
    return tasks.map((task) => ({ id, task, name, state, reason, ...times, runtimeS: slurmSeconds(used) }));
  });
}
