import type { VNode } from 'preact';
import { formatNumber, pluralize } from '../../../core/index.js';
import type { ApplicationAdvice, Resources } from '../../advise/advice.js';
import { describeFormulas, describeSaving, formatShare, FORMATTERS } from '../../advise/summary.js';
import type { Responses } from '../../http/responses.js';
import { capitalize, optional } from '../format.js';
import { useResource } from '../hooks.js';
import { withQuery, type PageProps } from '../location.js';
import { TextFilter } from '../ui/filters.js';
import { Table, useTruncated } from '../ui/table.js';
import { Card, Empty, Heading, LoadStatus, Notice } from '../ui/widgets.js';

const RESOURCES: [keyof Resources, string][] = [
  ['cores', 'Cores'],
  ['memoryGib', 'Memory'],
  ['timeS', 'Time'],
];

export function AdvicePage({ query, isOperator }: PageProps): VNode {
  const resource = useResource<Responses['Advice']>(withQuery('advice', { owner: query.owner }), { polls: false });
  const advice = resource.isStale ? undefined : resource.data?.advice;
  const [shown, note] = useTruncated(advice?.applications ?? []);
  return (
    <>
      <Heading title="Advice" />
      {isOperator && (
        <div class="filters">
          <TextFilter label="Owner" name="owner" query={query} />
        </div>
      )}
      <LoadStatus of={resource.isStale ? { ...resource, data: undefined } : resource} />
      {!resource.isStale && !advice && (
        <Empty title="No runs to advise on">
          Once jobs have run, this page says what each application should request.
        </Empty>
      )}
      {advice && <p>{describeSaving(advice).join(' ')}</p>}
      {advice && (
        <small>Requested is the usual request. Used is the most that a recent job with that request used.</small>
      )}
      {advice?.warnings.map((warning) => (
        <Notice>{warning}</Notice>
      ))}
      <div class="cards">
        {shown.map((application) => (
          <Application key={application.name} advice={application} />
        ))}
      </div>
      {note}
    </>
  );
}

function Application({ advice }: { advice: ApplicationAdvice }): VNode {
  const { name, jobs, requested, used, advised, saved, killedShare, note } = advice;
  const figure =
    (amounts?: Resources) =>
    ([key]: (typeof RESOURCES)[number]) =>
      optional(amounts?.[key], FORMATTERS[key]);
  const outcome = `In the replay it saved ${formatNumber(saved.gibHours)} GiB-hours, and killed ${formatShare(killedShare)} of the jobs.`;
  return (
    <Card title={name}>
      <Table
        label={`Advice for ${name}`}
        rows={RESOURCES}
        columns={[
          [pluralize(jobs, 'job'), ([, title]) => title],
          ['Requested', figure(requested), 'figure'],
          ['Used', figure(used), 'figure'],
          ['Advised', figure(advised), 'figure'],
        ]}
      />
      {describeFormulas(advice).map((formula) => (
        <small>{formula}</small>
      ))}
      {advised && <small>{outcome}</small>}
      {note && <small>{capitalize(note)}.</small>}
    </Card>
  );
}
