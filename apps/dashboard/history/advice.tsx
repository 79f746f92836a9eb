import type { VNode } from 'preact';
import type { ApplicationAdvice } from '../../advise/advice.js';
import { applicationTable, describeApplication, describeSaving } from '../../advise/summary.js';
import type { Responses } from '../../http/responses.js';
import { capitalize } from '../format.js';
import { useApi } from '../use-api.js';
import { withQuery, type PageProps } from '../location.js';
import { TextFilter } from '../ui/filters.js';
import { Table, useTruncated, type TableColumn } from '../ui/table.js';
import { Card, Empty, Heading } from '../ui/layout.js';
import { LoadStatus, Notice } from '../ui/status.js';

export function AdvicePage({ query, isOperator }: PageProps): VNode {
  const loaded = useApi<Responses['Advice']>(withQuery('advice', { owner: query.owner }), { polls: false });
  const advice = loaded.isStale ? undefined : loaded.data?.advice;
  const [shown, note] = useTruncated(advice?.applications ?? []);
  return (
    <>
      <Heading title="Advice" />
      {isOperator && (
        <div class="filters">
          <TextFilter label="Owner" name="owner" query={query} />
        </div>
      )}
      <LoadStatus of={loaded.isStale ? { ...loaded, data: undefined } : loaded} />
      {!loaded.isStale && !advice && (
        <Empty title="No runs to advise on">
          Once jobs have run, this page says what each application should request.
        </Empty>
      )}
      {advice && <p>{describeSaving(advice).join(' ')}</p>}
      {advice?.warnings.map((warning) => (
        <Notice>{warning}</Notice>
      ))}
      <div class="cards">
        {shown.map((application) => (
          <ApplicationCard key={application.name} advice={application} />
        ))}
      </div>
      {note}
    </>
  );
}

function ApplicationCard({ advice }: { advice: ApplicationAdvice }): VNode {
  const { name, note } = advice;
  const { header, rows } = applicationTable(advice);
  const columns = header.map((title, i): TableColumn<string[]> => [title, (row) => row[i], i ? 'figure' : 'whole']);
  return (
    <Card title={name}>
      <Table label={`Advice for ${name}`} rows={rows} columns={columns} />
      <small>
        {describeApplication(advice)} {note && `${capitalize(note)}.`}
      </small>
    </Card>
  );
}
