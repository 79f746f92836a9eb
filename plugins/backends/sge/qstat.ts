import { sgeState, taskList } from '../../readers/index.js';
import type { SchedulerJob } from '../../sdk/kit/index.js';
import { descendants, parseAnswer } from './answer.js';

export const QSTAT = ['qstat', '-xml', '-s', 'prs'];

/** One entry for each job or task, though a parallel job may be listed for each of its slots. */
export async function parseQstat(text: string): Promise<SchedulerJob[]> {
  const jobs = new Map<string, SchedulerJob>();
  for (const { children } of descendants(await parseAnswer(text, 'qstat', 'job_info'), 'job_list')) {
    const field = (name: string): string => children.find((child) => child.name === name)?.text.trim() ?? '';
    const [id, name, letters] = [field('JB_job_number'), field('JB_name'), field('state')];
    const state = sgeState(letters);
    const isStuck = state === 'failed';
    const reason = isStuck || state === 'unknown' || letters.includes('h') ? `in state ${letters}` : undefined;
    for (const task of taskList(field('tasks')) ?? [undefined]) {
      jobs.set(`${id}.${task}`, { id, task, name, state, isStuck, reason });
    }
  }
  return [...jobs.values()];
}

/** Why a job is in error, from `qstat -j`. */
export function parseErrorReason(text: string): string | undefined {
  return /^error reason\s+\d*:\s*(?:\S+ \S+ \[\d+:\d+\]: )?(.*)$/m.exec(text)?.[1];
}
