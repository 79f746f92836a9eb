import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellQuote } from 'mapek/kit';
import { orderOf } from './order.js';
import { scratch } from './scratch.js';

const PROGRAMS = 'sbatch squeue sacct sacctmgr sinfo scancel scontrol qsub qstat qacct qhost qconf qdel'.split(' ');

/** A login node whose scheduler says what it is told to. Folders and the wrapper are real. */
export function fakeCluster() {
  const folder = scratch();
  const script = (program, text) =>
    writeFileSync(join(folder, program), `#!/bin/sh\necho "$*" >>"$0.calls"\n${text}\n`, { mode: 0o755 });
  const says = (program, text, code = 0) =>
    script(program, `printf %s ${shellQuote(text)} >&${code ? 2 : 1}; exit ${code}`);
  for (const program of PROGRAMS) says(program, '');

  return {
    folder,
    script,
    says,
    options: { prepare: [`PATH=${shellQuote(folder)}:$PATH`] },
    calls(program) {
      const file = join(folder, `${program}.calls`);
      return existsSync(file) ? readFileSync(file, 'utf8').trimEnd().split('\n') : [];
    },
    order: (token, changes = {}) =>
      orderOf({ token, name: 'solver', folder: join(folder, token), resource: { name: 'cluster' }, ...changes }),
    /** Runs a staged part as the scheduler's job with this id would. */
    run(order, id, part = 0) {
      const env = { PATH: `${folder}:${process.env.PATH}`, SLURM_JOB_ID: id, JOB_ID: id };
      execFileSync('sh', ['-c', 'sh "$@" || :', 'sh', join(order.folder, 'run.sh'), String(part)], { env });
    },
  };
}

/** The reports on one attempt's parts. */
export const partsOf = async (backend, attempt) => (await backend.poll([attempt]))[0].parts;

export const started = async (backend, order) => ({ order, handle: await backend.start(order) });
