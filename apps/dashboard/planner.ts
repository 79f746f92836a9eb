import type { Configuration, DryRun, Plan } from '../../core/index.js';
import type { JobRequest, Offer } from '../catalogue/index.js';
import type { JobDetail } from '../http/views.js';
import { get, post } from './client.js';
import { h, redraw, type Child } from './dom.js';
import { dryRunResult } from './dry-run-result.js';
import { keepFresh } from './live.js';
import { planResult } from './plan-result.js';
import { requestFormOf, type RequestForm } from './request-form.js';
import { withQuery, type View } from './view.js';
import { button, empty, heading, select } from './widgets.js';

export function showPlanner({ root, signal }: View): Promise<void> {
  const load = (): Promise<{ applications: Offer[] }> => get('applications');
  return keepFresh(signal, load, ({ applications }) => {
    const hint = 'Its operator can name job files, as in "mapek serve job.json", or list applications in the config.';
    redraw(
      root,
      heading('Plan'),
      applications.length ? plannerOf(applications) : empty('The catalogue is empty', hint),
    );
  });
}

function plannerOf(offers: Offer[]): HTMLElement {
  const choice = select(
    'Application',
    offers.map(({ name, title }) => [name, title ?? name]),
  );
  const [fields, result] = [h('div', { class: 'stack' }), h('div', { class: 'stack' })];
  const form = h('form', { class: 'card' }, h('label', {}, 'Application', choice), fields);
  let current: RequestForm;
  const choose = (): void => {
    current = requestFormOf(offers[choice.selectedIndex]!);
    redraw(fields, current.fields);
    redraw(
      result,
      empty(
        'Nothing is planned yet',
        'A plan ranks the ways to run a job. A dry run simulates the best of them. Neither runs anything.',
      ),
    );
  };
  const showing = (make: (request: JobRequest) => Promise<Child>) => async (): Promise<void> => {
    if (!form.reportValidity()) return;
    try {
      redraw(result, await make(await current.read()));
      // On a phone it lies below the form.
      if (result.offsetTop > form.offsetTop) result.scrollIntoView();
    } catch (error) {
      // An earlier result would seem to belong to what is in the form now.
      redraw(result);
      throw error;
    }
  };
  const plan = showing(async (request) =>
    planResult(await post<Plan>('plans', { ...request, top: 40 }), runnerOf(request)),
  );
  const dryRun = showing(async (request) => dryRunResult(await post<DryRun>('dry-runs', request)));

  form.append(
    h('div', { class: 'row' }, button('Plan', plan, { type: 'submit', class: 'primary' }), button('Dry run', dryRun)),
  );
  choice.addEventListener('change', choose);
  choose();
  return h('div', { class: 'split' }, form, result);
}

/** One plan has one key, so a second click after a lost answer starts no second job. */
function runnerOf(request: JobRequest): (configuration: Configuration) => Promise<void> {
  const headers = { 'idempotency-key': crypto.getRandomValues(new BigUint64Array(2)).join('-') };
  return async (configuration) => {
    const { id } = await post<JobDetail>('jobs', { ...request, configuration }, headers);
    location.hash = withQuery('jobs', { id });
  };
}
