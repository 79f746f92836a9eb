// The composition root: which plugins are built in, and how each loop's components are made from the container.
import { join, resolve } from 'node:path';
import type { Newable, ResolutionContext } from 'inversify';
import { checkOptions, createRegistry, diskQuotaRule, DryRunner, Executor, inChainOrder } from './core/index.js';
import { jobLookup, JobRemover, loadPlugins, ModelCache, MonitorPhase, OrderBuilder } from './core/index.js';
import { PipelineController, PipelineStore, PlanPhase, Reservations, runProblems } from './core/index.js';
import { SchedulingCycle, SiteLoop, siteSettingsOf, stackedModel, tokens } from './core/index.js';
import type { Backend, BackendFor, Clock, Controller, ControllerOptions, Model, Plugin } from './core/index.js';
import type { Emit, Knowledge, SiteController, SiteControllerOptions, Workspace } from './core/index.js';
import { parseInfrastructure, readInfrastructure, type Job } from './descriptors/index.js';
import { DEFAULT_KNOWLEDGE, homeFolder, openKnowledge } from './knowledge/index.js';
import { builtInAnalyzers } from './plugins/analyzers/index.js';
import { local } from './plugins/backends/local/index.js';
import { modelPlugins } from './plugins/models/index.js';
import { defaultPlanner } from './plugins/planners/index.js';
import { presets } from './plugins/utilities/index.js';
import { folderWorkspace } from './plugins/workspace/index.js';
import { withObjectStores } from './plugins/workspace/object-stores.js';

export { loadPlugins };

/** For a rehearsal: replacements for the plugins' backends, workspace and knowledge base. */
export interface StandIns {
  backends: Backend[];
  backendFor: BackendFor;
  workspace: Workspace;
  knowledge(): Promise<Knowledge>;
}

/** Opens the knowledge base, wires the plugins together, and adopts the jobs that have no controller. */
export const createController = (options: ControllerOptions = {}): Promise<Controller> => wireJobLoop(options);

export async function wireJobLoop(options: ControllerOptions, standIns?: StandIns): Promise<Controller> {
  checkOptions(options);
  const { knowledge: location = DEFAULT_KNOWLEDGE, adopt = true, leaseS = 30, timer: hasTimer = true } = options;
  const { seed = 1, learntLimits = true, experiments = true, spendingCap, jobsPerOwner, quotas, retention } = options;
  const { container, plugins, events, provide } = await loadPlugins(options);
  const builtIns = [
    storage(location, options.workspace),
    builtInAnalyzers,
    ...modelPlugins,
    defaultPlanner,
    presets,
    local(),
  ];
  const registry = createRegistry(builtIns, plugins);
  const { workspace: files, backends: backendList } = standIns ?? registry;
  const withObjects = withObjectStores(files, registry.objectStores);
  // A rehearsal lists a job's objects, and transfers none.
  const workspace = standIns ? { ...files, inputsOf: withObjects.inputsOf.bind(withObjects) } : withObjects;
  const backends = new Map(backendList.map((backend) => [backend.name, backend]));
  const backendFor: BackendFor = standIns?.backendFor ?? (({ backend = '' }) => backends.get(backend));
  const launcherNames = registry.launchers.map(({ name }) => name);
  const analyzers = inChainOrder(registry.analyzers, options.chain);
  const knowledge = await (standIns ?? registry).knowledge(location);
  provide({ knowledge, workspace });

  const clock = container.get<Clock>(tokens.clock);
  const emit: Emit = (payload, { id: jobId, owner } = {}) => {
    if (events.observed) events.next({ ...payload(), atS: clock.nowS(), jobId, owner });
  };
  const pipelines = new PipelineStore(knowledge.documents, clock);
  const shared = {
    ...{ ...registry, analyzers, backends, backendFor, workspace, knowledge, store: knowledge.jobs },
    ...{ clock, events, emit, seed, jobsPerOwner, retention, hasSpendingCap: spendingCap !== undefined },
    settings: { seed, experiments, spendingCap, quotas, learntLimits: learntLimits === true ? {} : learntLimits },
    pipelines,
    lookup: jobLookup(knowledge.jobs, pipelines),
    newModel: (): Model => stackedModel(registry.models.map((create) => create())),
    runProblems: (job: Job) => (standIns ? [] : runProblems(job, backendFor, launcherNames)),
    loadSimulator: async () => (await import('./plugins/simulator/backend.js')).simulation,
  };
  if (quotas && !standIns) {
    const { monitor, analyzer } = diskQuotaRule(shared);
    shared.monitors.push(monitor);
    shared.analyzers.push(analyzer);
  }
  const bind = <T>(type: Newable<T>, create: (get: ResolutionContext['get']) => T): void =>
    void container.bind(type).toDynamicValue((context) => create(context.get.bind(context)));

  bind(Reservations, () => new Reservations(clock));
  bind(ModelCache, () => new ModelCache(knowledge.history, shared.newModel));
  bind(JobRemover, () => new JobRemover(shared));
  bind(OrderBuilder, () => new OrderBuilder(shared));
  bind(MonitorPhase, (get) => new MonitorPhase({ ...shared, reservations: get(Reservations) }));
  bind(PlanPhase, (get) => new PlanPhase({ ...shared, models: get(ModelCache), reservations: get(Reservations) }));
  bind(SchedulingCycle, (get) => {
    const phases = { monitorPhase: get(MonitorPhase), planPhase: get(PlanPhase), orderBuilder: get(OrderBuilder) };
    return new SchedulingCycle({ ...shared, ...phases, models: get(ModelCache), reservations: get(Reservations) });
  });
  bind(DryRunner, (get) => new DryRunner({ ...shared, cycle: get(SchedulingCycle), orderBuilder: get(OrderBuilder) }));
  bind(Executor, (get) => {
    const cycle = get(SchedulingCycle);
    const [schedule, learn] = [cycle.schedule.bind(cycle), cycle.learn.bind(cycle)];
    const housekeeping = get(JobRemover);
    return new Executor(
      { ...shared, schedule, learn, housekeeping, reservations: get(Reservations) },
      { adopt, leaseS, hasTimer },
    );
  });
  bind(PipelineController, (get) => {
    const phases = { cycle: get(SchedulingCycle), monitorPhase: get(MonitorPhase), executor: get(Executor) };
    return new PipelineController({
      ...shared,
      ...phases,
      planPhase: get(PlanPhase),
      adopt,
      hasTimer,
      dryRunner: get(DryRunner),
      jobRemover: get(JobRemover),
    });
  });

  try {
    await container.get(Executor).start();
    return container.get(PipelineController);
  } catch (error) {
    await knowledge.close();
    throw error;
  }
}

/** Opens the knowledge base and makes the data-centre loop of one site. It reads nothing until it is asked. */
export async function createSiteController(options: SiteControllerOptions): Promise<SiteController> {
  const settings = siteSettingsOf(options);
  const { knowledge: location = DEFAULT_KNOWLEDGE, infrastructure: given } = options;
  const infrastructure =
    typeof given === 'string' ? await readInfrastructure(given) : given && parseInfrastructure(given);
  const {
    container,
    plugins: own,
    provide,
  } = await loadPlugins({ ...options, clock: options.clock ?? options.driver?.clock });
  const { workspace, knowledge: open } = createRegistry([storage(location)], own);
  const plugins = [(await import('./plugins/placement/index.js')).builtInPolicies, ...own];
  const knowledge = await open(location);
  provide({ knowledge, workspace });
  try {
    const clock = container.get<Clock>(tokens.clock);
    return await SiteLoop.open({ ...options, infrastructure, plugins, knowledge, clock, settings });
  } catch (error) {
    await knowledge.close();
    throw error;
  }
}

function storage(location: string, workspace = join(homeFolder(location), 'jobs')): Plugin {
  return { name: 'storage', knowledge: openKnowledge, workspace: folderWorkspace(resolve(workspace)) };
}
