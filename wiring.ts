import { dirname, join, resolve } from 'node:path';
import { Container, type ResolutionContext } from 'inversify';
import { Subject } from 'rxjs';
import { checkOptions, Dispatcher, Executor, inChainOrder, JobLoop, lastOfEachName, Learning } from './core/index.js';
import { Reservations, Planning, stackedModel, MonitorPhase, wallClock } from './core/index.js';
import type { Controller, ControllerOptions, Emit, Event, JobLoopParts, Plugin, DryRunContext } from './core/index.js';
import { SiteLoop, siteSettingsOf, type SiteController, type SiteControllerOptions } from './core/index.js';
import { parseInfrastructure, readInfrastructure, type JobStream } from './descriptors/index.js';
import { isUrl, openKnowledge } from './knowledge/index.js';
import { analyzerPlugins } from './plugins/analyzers/index.js';
import { local } from './plugins/backends/local/index.js';
import { modelPlugins } from './plugins/models/index.js';
import { defaultPlanner } from './plugins/planners/index.js';
import type * as simulated from './apps/studies/rehearsal/index.js';
import type { Rehearsal, RehearsalOptions } from './apps/studies/rehearsal/index.js';
import { presets } from './plugins/utilities/index.js';
import { folderWorkspace } from './plugins/workspace/index.js';

export const DEFAULT_KNOWLEDGE = join('.mapek', 'knowledge.db');

type Contract = keyof Omit<Plugin, 'name'>;
/** One of what a plugin brings for a contract. */
type Part<C extends Contract> = NonNullable<Plugin[C]> extends readonly (infer Item)[] ? Item : NonNullable<Plugin[C]>;

/** Opens the knowledge base, wires the plugins together, and adopts the jobs that have no controller. */
export async function createController(options: ControllerOptions = {}): Promise<Controller> {
  checkOptions(options);
  const { knowledge: location = DEFAULT_KNOWLEDGE, adopt = true, leaseS = 30, timer: hasTimer = true } = options;
  const container = containerOf(lastOfEachName([...builtIns(location, options), ...(options.plugins ?? [])]));
  const all = <C extends Contract>(contract: C): Part<C>[] => container.getAll<Part<C>>(contract, { optional: true });
  const named = <C extends 'monitors' | 'analyzers' | 'utilities' | 'backends' | 'launchers'>(contract: C): Part<C>[] =>
    lastOfEachName(all(contract) as (Part<C> & { name: string })[]);

  const { clock = wallClock, seed = 1, spendingCap, jobsPerOwner } = options;
  const events = new Subject<Event>();
  const emit: Emit = (happening, { id: jobId, owner } = {}) => {
    if (events.observed) events.next({ ...happening(), atS: clock.nowS(), jobId, owner });
  };
  const given = {
    monitors: named('monitors'),
    analyzers: inChainOrder(named('analyzers'), options.chain),
    utilities: named('utilities'),
    launchers: named('launchers'),
    backends: new Map(named('backends').map((backend) => [backend.name, backend])),
    planner: all('planner').at(-1)!,
    workspace: all('workspace').at(-1)!,
    newModel: () => stackedModel(all('model').map((make) => make())),
    knowledge: await all('knowledge').at(-1)!(location),
    rehearse: async (stage: DryRunContext, draws: number) => (await simulatedJobs()).dryRun(stage, draws),
    ledger: new Reservations(),
    caps: { spendingCap, jobsPerOwner },
    ...{ clock, seed, events, emit },
  };

  const { history, jobs: store } = given.knowledge;
  const phases = (context: ResolutionContext): Pick<JobLoopParts, 'surveyor' | 'learning' | 'planning'> => ({
    surveyor: context.get(MonitorPhase),
    learning: context.get(Learning),
    planning: context.get(Planning),
  });
  container.bind(MonitorPhase).toDynamicValue(() => new MonitorPhase(given));
  container.bind(Learning).toDynamicValue(() => new Learning(history, given.newModel));
  container.bind(Planning).toDynamicValue((context) => new Planning({ ...given, learning: context.get(Learning) }));
  container.bind(Dispatcher).toDynamicValue((context) => new Dispatcher({ ...given, ...phases(context) }));
  container.bind(Executor).toDynamicValue((context) => {
    return new Executor({ ...given, store, dispatcher: context.get(Dispatcher) }, { adopt, leaseS, hasTimer });
  });
  container.bind(JobLoop).toDynamicValue((context) => {
    return new JobLoop({
      ...given,
      ...phases(context),
      dispatcher: context.get(Dispatcher),
      executor: context.get(Executor),
    });
  });

  try {
    await container.get(Executor).start();
    return container.get(JobLoop);
  } catch (error) {
    await given.knowledge.close();
    throw error;
  }
}

/** Opens the knowledge base and makes the data-centre loop of one site. It reads nothing until it is asked. */
export async function createSiteController(options: SiteControllerOptions): Promise<SiteController> {
  const settings = siteSettingsOf(options);
  const { knowledge: location = DEFAULT_KNOWLEDGE, infrastructure: given, plugins: own = [] } = options;
  const infrastructure =
    typeof given === 'string' ? await readInfrastructure(given) : given && parseInfrastructure(given);
  const plugins = [(await import('./plugins/placement/index.js')).builtInPolicies, ...own];
  const knowledge = await (own.findLast((plugin) => plugin.knowledge)?.knowledge ?? openKnowledge)(location);
  try {
    return await SiteLoop.open({ ...options, infrastructure, plugins, knowledge, settings });
  } catch (error) {
    await knowledge.close();
    throw error;
  }
}

/** Feeds a stream of jobs, or a site's history, to a controller with a scratch knowledge base, in simulated time. */
export async function rehearse(stream: JobStream, options: RehearsalOptions = {}): Promise<Rehearsal> {
  return (await simulatedJobs()).rehearse(stream, options, createController);
}

const simulatedJobs = (): Promise<typeof simulated> => import('./apps/studies/rehearsal/index.js');

function builtIns(location: string, { workspace }: ControllerOptions): Plugin[] {
  const home = dirname(isUrl(location) || location === ':memory:' ? DEFAULT_KNOWLEDGE : location);
  return [
    { name: 'knowledge', knowledge: openKnowledge },
    { name: 'workspace', workspace: folderWorkspace(resolve(workspace ?? join(home, 'jobs'))) },
    ...analyzerPlugins,
    ...modelPlugins,
    defaultPlanner,
    presets,
    local(),
  ];
}

/** Binds each part of each plugin to its contract. `getAll` keeps their order. */
function containerOf(plugins: Plugin[]): Container {
  const container = new Container({ defaultScope: 'Singleton' });
  for (const { name, ...contracts } of plugins) {
    for (const [contract, parts] of Object.entries(contracts)) {
      for (const part of [parts ?? []].flat()) container.bind(contract).toConstantValue(part);
    }
  }
  return container;
}
