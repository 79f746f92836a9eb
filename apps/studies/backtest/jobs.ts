import { buildGrid, type Grid, type History, type Run } from '../../../core/index.js';
import type { Job, Parameter, Resource, Value } from '../../../descriptors/index.js';

/** What a resource decides. The history does not say which other parameters were tuned, so they count as inputs. */
const OF_RESOURCE = new Set('nodes splits vcpus memoryGib gpus pricePerHour billingUnitS powerWatts'.split(' '));
const RUNS_SURVEYED = 1000;

/** Stands in for the descriptors that a history does not have. */
export class Jobs {
  private readonly resources = new Map<string, Resource[]>();

  constructor(private readonly history: History) {}

  /** A job with this run's inputs, and the choice of all the resources and sizes that its application has used. */
  async of(run: Run): Promise<{ job: Job; grids: Grid[] }> {
    const { application: name, version } = run;
    if (!this.resources.has(name)) {
      this.resources.set(name, resourcesOf(await this.history.list({ application: name, limit: RUNS_SURVEYED })));
    }
    const resources = this.resources.get(name)!;
    if (!resources.some((resource) => resource.name === run.resource)) resources.push(...resourcesOf([run]));

    const inputs = Object.fromEntries(Object.entries(run.parameters).filter(([key]) => !OF_RESOURCE.has(key)));
    return {
      job: { application: { name, version, parameters: inputs }, resources },
      grids: resources.map((resource) =>
        buildGrid({ resource, parameters: { ...inputs, ...resource.parameters } }, () => []),
      ),
    };
  }
}

function resourcesOf(runs: readonly Run[]): Resource[] {
  const seen = new Map<string, Map<string, Set<Value>>>();
  for (const { resource, parameters } of runs) {
    const values = seen.get(resource) ?? seen.set(resource, new Map()).get(resource)!;
    for (const [name, value] of Object.entries({ nodes: 1, ...parameters })) {
      if (OF_RESOURCE.has(name)) values.set(name, (values.get(name) ?? new Set<Value>()).add(value));
    }
  }
  const choice = ([name, values]: [string, Set<Value>]): [string, Parameter] => [
    name,
    { values: [...values].sort((a, b) => Number(a) - Number(b)) },
  ];
  return [...seen].map(([name, values]) => ({ name, parameters: Object.fromEntries([...values].map(choice)) }));
}
