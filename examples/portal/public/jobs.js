// The visitor's jobs. The list is polled: that survives any proxy, and holds no connection for each open tab.
import { API, call, post, UNREACHABLE } from './api.js';
import { duration, failure, fill, fromTemplate, reporting } from './dom.js';

const [list, older] = ['jobs', 'older'].map((id) => document.getElementById(id));
let pages = 1;
let latestRefresh = 0;

export async function refreshJobs() {
  const refresh = ++latestRefresh;
  let { jobs, next } = await call('jobs?limit=20');
  for (let page = 1; page < pages && next; page++) {
    const more = await call(`jobs?limit=100&after=${next}`);
    [jobs, next] = [[...jobs, ...more.jobs], more.next];
  }
  if (refresh !== latestRefresh) return;
  // Rows are updated in place, so that no click and no focus is lost.
  jobs.map(updateRow).forEach((row, i) => list.children[i] === row || list.insertBefore(row, list.children[i] ?? null));
  while (list.children.length > jobs.length) list.lastChild.remove();
  older.hidden = !next;
  if (failure.textContent === UNREACHABLE) failure.textContent = '';
}

function updateRow({ id, name, status, reason, stale, submittedAtS, endedAtS }) {
  const row = document.getElementById(`job-${id}`) ?? Object.assign(fromTemplate('job'), { id: `job-${id}` });
  Object.assign(row.dataset, { status, ended: endedAtS ?? '' });
  row.querySelector('.result').href = `${API}/jobs/${id}/outputs/phrases.csv`;
  row.querySelector('.details').href = `mapek/#jobs?id=${id}`;
  row.querySelector('button').onclick = reporting(() => post(`jobs/${id}/cancel`, {}).then(refreshJobs));
  const notes = {
    succeeded: endedAtS && `took ${duration(endedAtS - submittedAtS)}`,
    failed: 'the phrases could not be counted',
    waiting: reason,
  };
  const date = new Date(submittedAtS * 1000).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  const note = stale ? 'the cluster cannot be reached just now' : notes[status];
  return fill(row, { strong: name, '.status': status, '.note': note ? `${date}, ${note}` : date });
}

older.onclick = reporting(() => (pages++, refreshJobs()));

async function poll() {
  if (!document.hidden) await refreshJobs().catch((error) => (failure.textContent = error.message));
  setTimeout(poll, 1500);
}
poll();
