import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Configuration, DryRun, PipelineDryRun, PipelinePlan, Plan } from '../../../core/index.js';
import type { JobRequest, Offer, PastRequest } from '../../catalogue/index.js';
import type { Responses } from '../../http/responses.js';
import { post } from '../client.js';
import { useAction } from '../use-action.js';
import { useApi } from '../use-api.js';
import { PipelineForecast, PipelineGraph } from '../jobs/pipeline.js';
import { jobLink, type PageProps } from '../location.js';
import { LabelledSelect } from '../ui/controls.js';
import { Empty, Heading } from '../ui/layout.js';
import { LoadStatus, Notice } from '../ui/status.js';
import { newDraft, withRequest, type Draft } from './draft.js';
import { DryRunResult, PipelineDryRunResult } from './dry-run-result.js';
import { Fields } from './fields.js';
import { PlanResult } from './plan-result.js';
import { problemsByField } from './problems.js';

/** A plan and a dry run, with the draft that they were made for. */
interface PlanResults {
  draft?: Draft;
  plan?: Plan | PipelinePlan;
  dryRun?: DryRun | PipelineDryRun;
}

export function PlanPage({ query: { again } }: PageProps): VNode {
  const catalogue = useApi<Responses['Applications']>('applications', { polls: false });
  const past = useApi<PastRequest>(again && `jobs/${encodeURIComponent(again)}/request`, { polls: false });
  const offers = catalogue.data?.applications;
  return (
    <>
      <Heading title="Plan" />
      <LoadStatus of={again && offers ? past : catalogue} />
      {offers?.length === 0 && (
        <Empty title="The catalogue is empty">
          Its operator can name job files, as in "mapek serve job.json", or list applications in the config.
        </Empty>
      )}
      {offers?.[0] && (!again || past.data) && <Planner offers={offers} past={past.data} />}
    </>
  );
}

function Planner({ offers, past }: { offers: readonly Offer[]; past?: PastRequest }): VNode {
  const offerNamed = (name?: string): Offer => offers.find((offer) => offer.name === name) ?? offers[0]!;
  const [draft, setDraft] = useState(() => newDraft(offerNamed(past?.application), past));
  const [results, setResults] = useState<PlanResults>({});
  const [progress, setProgress] = useState<string>();
  const action = useAction();
  const [form, output] = [useRef<HTMLFormElement>(null), useRef<HTMLDivElement>(null)];
  // One key for each draft, so that a second click after a lost response starts no second job.
  const headers = useMemo(
    () => ({ 'idempotency-key': crypto.getRandomValues(new BigUint64Array(2)).join('-') }),
    [draft],
  );
  const { plan, dryRun } = results.draft === draft ? results : {};
  const pipeline = [dryRun, plan].find((result) => result !== undefined && 'steps' in result);
  const problems = problemsByField(action.error, draft);

  const edit = (changes: Partial<Draft>): void => {
    action.reset();
    setDraft((old) => ({ ...old, ...changes }));
  };
  const start = (work: (request: JobRequest, signal: AbortSignal) => Promise<unknown>): void => {
    if (!form.current!.reportValidity()) return;
    action.run((signal) => withRequest(draft, { signal, onProgress: setProgress }, (request) => work(request, signal)));
  };
  const makePlan = (event: Event): void => {
    event.preventDefault();
    start(async (request, signal) =>
      setResults({ draft, plan: await post('plans', { ...request, top: 40 }, { signal }) }),
    );
  };
  const makeDryRun = (): void =>
    start(async (request, signal) => setResults({ draft, plan, dryRun: await post('dry-runs', request, { signal }) }));
  const run = (configuration?: Configuration): void =>
    start(async (request) => {
      const priority = Number(draft.priority) || undefined;
      const { id } = await post<Responses['Job']>('jobs', { ...request, configuration, priority }, { headers });
      location.hash = jobLink(id);
    });

  // On a phone the results are below the form.
  useEffect(() => {
    if (results.draft && output.current!.offsetTop > form.current!.offsetTop) output.current!.scrollIntoView();
  }, [results]);
  useEffect(() => form.current!.querySelector('[role=alert]')?.scrollIntoView({ block: 'nearest' }), [action.error]);

  return (
    <div class="split" aria-busy={action.isBusy}>
      <form ref={form} class="card" onSubmit={makePlan}>
        <LabelledSelect
          label="Application"
          value={draft.offer.name}
          choices={offers.map(({ name, title }) => [name, title ?? name])}
          onChange={(name) => edit(newDraft(offerNamed(name)))}
        />
        <Fields key={draft.offer.name} draft={draft} problems={problems} onChange={edit} />
        <div class="row">
          <button class="primary">Plan</button>
          <button type="button" onClick={makeDryRun}>
            Dry run
          </button>
        </div>
        {action.isBusy && <small role="status">{progress ?? 'Working…'}</small>}
        {problems[''] && <Notice tone="bad">{problems[''].join('\n')}</Notice>}
      </form>
      <div ref={output} class="stack">
        {(plan ?? dryRun)?.warnings.map((warning) => (
          <Notice>{warning}</Notice>
        ))}
        {pipeline && (
          <>
            <PipelineForecast plan={pipeline} />
            <div class="row">
              <button type="button" class="primary" onClick={() => run()}>
                Run the pipeline
              </button>
            </div>
            {dryRun && 'steps' in dryRun && <PipelineDryRunResult dryRun={dryRun} />}
            <PipelineGraph steps={pipeline.steps.map(({ name, needs }) => ({ name, needs }))} plan={pipeline} />
          </>
        )}
        {dryRun && 'candidates' in dryRun && <DryRunResult dryRun={dryRun} onRun={run} />}
        {plan && 'ranked' in plan && <PlanResult plan={plan} onRun={run} />}
        {!plan && !dryRun && (
          <Empty
            title={results.draft && !action.error ? 'The form has changed, so plan again' : 'Nothing is planned yet'}
          >
            A plan ranks the ways to run a job. A dry run simulates the best of them. Neither runs anything.
          </Empty>
        )}
      </div>
    </div>
  );
}
