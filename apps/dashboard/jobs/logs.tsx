import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { JobDetail } from '../../http/views.js';
import { download, hasStatus } from '../client.js';
import { formatBytes } from '../format.js';
import { useApi } from '../use-api.js';
import { withQuery } from '../location.js';
import { Button, Select } from '../ui/controls.js';
import { Card } from '../ui/layout.js';
import { Notice } from '../ui/status.js';

const STREAMS = { stdout: 'Standard output', stderr: 'Standard error' };
const TAIL_BYTES = 65_536;

/** The logs of any part of any attempt. Until the user chooses, those of the last attempt's first unsuccessful part. */
export function Logs({ job: { attempts }, path }: { job: JobDetail; path: string }): VNode {
  const [chosen, setChosen] = useState<{ attempt?: string; part?: string }>({});
  const attempt = attempts.find(({ number }) => `${number}` === chosen.attempt) ?? attempts.at(-1)!;
  const { number, parts } = attempt;
  const part = chosen.part ?? `${(parts.find(({ status }) => status !== 'succeeded') ?? parts[0])?.index ?? 0}`;
  return (
    <Card title="Logs">
      <div class="row">
        {attempts.length > 1 && (
          <Select
            label="Attempt"
            value={`${number}`}
            onChange={(attempt) => setChosen({ attempt })}
            choices={attempts.map(({ number, kind, end }) => [
              `${number}`,
              `${kind === 'merge' ? 'Merge' : 'Attempt'} ${number}${end ? ` (${end})` : ''}`,
            ])}
          />
        )}
        {(parts.length > 1 || part !== '0') && (
          <Select
            label="Part"
            value={part}
            onChange={(part) => setChosen({ attempt: `${number}`, part })}
            choices={parts.map(({ index, status }) => [`${index}`, `Part ${index} (${status})`])}
          />
        )}
      </div>
      {Object.entries(STREAMS).map(([stream, title]) => {
        const source = withQuery(`${path}/logs`, { attempt: number, part, stream });
        return (
          <Log
            key={source}
            source={source}
            title={title}
            fileName={`attempt-${number}-part-${part}-${stream}.txt`}
            isFinal={attempt.phase === 'closed'}
          />
        );
      })}
    </Card>
  );
}

function Log({
  source,
  title,
  fileName,
  isFinal,
}: {
  source: string;
  title: string;
  fileName: string;
  isFinal: boolean;
}): VNode {
  const { data: text, error } = useApi<string>(`${source}&mostBytes=${TAIL_BYTES}`, {
    isText: true,
    polls: !isFinal,
  });
  const box = useRef<HTMLPreElement>(null);
  // The box follows the log's end until the user scrolls up.
  const follows = useRef(true);
  useLayoutEffect(() => void (follows.current && box.current?.scrollTo(0, box.current.scrollHeight)), [text]);
  const onScroll = (): void => {
    const { scrollHeight, scrollTop, clientHeight } = box.current!;
    follows.current = scrollHeight - scrollTop - clientHeight < 8;
  };
  return (
    <>
      <div class="row">
        <h3>{title}</h3>
        {text === '' && <small>Empty</small>}
        {text && new Blob([text]).size >= TAIL_BYTES && <small>The last {formatBytes(TAIL_BYTES)}</small>}
        {text && (
          <Button label={`Download ${title.toLowerCase()}`} work={() => download(`${source}&whole=true`, fileName)}>
            {isFinal ? 'Download' : 'Download the last 16 MiB'}
          </Button>
        )}
      </div>
      {error && !hasStatus(error, 0) && (
        <Notice>
          This log cannot be read now{text && ', so it may be out of date'}: {error.message}
        </Notice>
      )}
      {text && (
        <pre ref={box} role="region" aria-label={title} tabIndex={0} onScroll={onScroll}>
          {text}
        </pre>
      )}
    </>
  );
}
