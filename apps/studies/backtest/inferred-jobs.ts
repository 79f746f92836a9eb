import { buildGrid, type Grid, type History, type Run } from '../../../core/index.js';
import type { Job, Parameter, Resource, Value } from '../../../descriptors/index.js';
import { RESOURCE_PARAMETERS } from '../resource-parameters.js';

const MAX_RUNS_READ = 1000;

/** Infers job descriptors from runs, because the history does not store them. */
export class InferredJobs {
  private readonly resources = new Map<string, Resource[]>();

  constructor(private readonly history: History) {}

  /**
   * A job with this run's inputs. A run with a request was sized by its submitter, so its job offers that one
   * configuration. Any other offers all the resources and sizes that its application has used.
   */
  async infer(run: Run): Promise<{ job: Job; grids: Grid[] }> {
    const { application: name, version, parameters } = run;
    const hasRequest = 'requestedTimeS' in parameters || 'requestedMemoryGib' in parameters;
    const resources = hasRequest ? resourcesOf([run]) : await this.resourcesUsed(run);
    const inputs = Object.fromEntries(Object.entries(parameters).filter(([key]) => !RESOURCE_PARAMETERS.has(key)));
    return {
      job: { application: { name, version, parameters: inputs }, resources },
      grids: resources.map((resource) =>
        buildGrid({ resource, parameters: { ...inputs, ...resource.parameters } }, () => []),
      ),
    };
  }

  private async resourcesUsed(run: Run): Promise<Resource[]> {
    const { application } = run;
    if (!this.resources.has(application)) {
      this.resources.set(application, resourcesOf(await this.history.list({ application, limit: MAX_RUNS_READ })));
    }
    const resources = this.resources.get(application)!;
    if (!resources.some(({ name }) => name === run.resource)) resources.push(...resourcesOf([run]));
    return resources;
  }
}

function resourcesOf(runs: readonly Run[]): Resource[] {
  const seen = new Map<string, Map<string, Set<Value>>>();
  for (const { resource, parameters } of runs) {
    const values = seen.get(resource) ?? seen.set(resource, new Map()).get(resource)!;
    for (const [name, value] of Object.entries({ nodes: 1, ...parameters })) {
      if (RESOURCE_PARAMETERS.has(name)) values.set(name, (values.get(name) ?? new Set<Value>()).add(value));
    }
  }
  const choice = ([name, values]: [string, Set<Value>]): [string, Parameter] => [
    name,
    { values: [...values].sort((a, b) => Number(a) - Number(b)) },
  ];
  return [...seen].map(([name, values]) => ({ name, parameters: Object.fromEntries([...values].map(choice)) }));
}
