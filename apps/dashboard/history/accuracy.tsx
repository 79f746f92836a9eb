import type { PlotOptions } from '@observablehq/plot';
import type { VNode } from 'preact';
import { formatDuration, formatNumber, formatPercent } from '../../../core/index.js';
import type { Responses } from '../../http/responses.js';
import { formatDate, optional } from '../format.js';
import { useApi } from '../use-api.js';
import { withQuery } from '../location.js';
import { Chart, Plot, scaleFor, axisUnit } from '../ui/chart.js';
import { Card, Legend, Tiles } from '../ui/layout.js';
import { LoadStatus } from '../ui/status.js';

type ScoredRun = Responses['Accuracy']['predictions'][number];

const isInside = ({ runtimeS, predictedS }: ScoredRun): boolean =>
  runtimeS >= predictedS.p05 && runtimeS <= predictedS.p95;

/** An application's backtest. */
export function Accuracy({ application }: { application: string }): VNode {
  const accuracy = useApi<Responses['Accuracy']>(withQuery('history/accuracy', { application }), { polls: false });
  const { data } = accuracy;
  return (
    <Card title={`Quality of the estimates for ${application}`}>
      <LoadStatus of={accuracy} />
      {data?.predicted === 0 && <p>No run could be estimated yet: that takes an earlier successful run.</p>}
      {data && data.predicted > 0 && (
        <>
          <small>
            These figures ignore the filters on status and date. Each successful run, or a sample of 2,000, is estimated
            from the runs before it, as "mapek backtest" does.
          </small>
          <Tiles
            tiles={[
              ['Runs estimated', formatNumber(data.predicted), `of ${formatNumber(data.runs)}`],
              [
                'Median error',
                optional(data.medianError, formatPercent),
                `${optional(data.baselineError, formatPercent)} by the previous run alone`,
              ],
              ['Inside the 90% interval', optional(data.coverage, formatPercent)],
            ]}
          />
          <Legend
            keys={[
              ['accent', 'inside its 90% interval'],
              ['bad', 'outside'],
            ]}
          />
          {data.predictions.length > 0 && (
            <Chart
              label="Estimated and measured runtimes"
              height={320}
              data={data}
              options={() => scatter(data.predictions)}
            />
          )}
        </>
      )}
    </Card>
  );
}

function scatter(predictions: ScoredRun[]): PlotOptions {
  const unit = axisUnit(predictions.map(({ runtimeS }) => runtimeS));
  const x = ({ runtimeS }: ScoredRun): number => unit.from(runtimeS);
  const y = ({ predictedS }: ScoredRun): number => unit.from(predictedS.p50);
  const values = [...predictions.map(x), ...predictions.map(y)];
  const diagonal = [Math.min(...values), Math.max(...values)].map((value) => [value, value]);
  const title = ({ endedAtS, runtimeS, predictedS }: ScoredRun): string =>
    `${formatDate(endedAtS)}\n${formatDuration(runtimeS)}, estimated at ${formatDuration(predictedS.p50)}`;
  return {
    x: scaleFor(values, `Measured runtime (${unit.name})`),
    y: scaleFor(values, `Estimated runtime (${unit.name})`),
    marks: [
      Plot.line(diagonal, { stroke: 'var(--quiet)', strokeOpacity: 0.5 }),
      Plot.dot(predictions.filter(isInside), { x, y, r: 3, fill: 'var(--accent)', fillOpacity: 0.6 }),
      Plot.dot(
        predictions.filter((run) => !isInside(run)),
        { x, y, r: 3, fill: 'var(--bad)', symbol: 'diamond' },
      ),
      Plot.tip(predictions, Plot.pointer({ x, y, title })),
    ],
  };
}
