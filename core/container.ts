import { Container, type ServiceIdentifier } from 'inversify';
import { Observable, Subject, Subscriber, type Observer, type Operator, type Subscription } from 'rxjs';
import { InputError } from '../descriptors/index.js';
import { wallClock } from './clock.js';
import type { Event } from './events.js';
import type { Workspace } from './jobs/execute/workspace.js';
import type { Knowledge } from './knowledge/knowledge.js';
import type { CommonOptions } from './options.js';
import type { Plugin } from './plugin.js';
import { blame } from './plugin-error.js';
import { seededRandom } from './random.js';
import { resolvePlugins } from './registry.js';
import { tokens } from './tokens.js';

/** The container of one controller, of either loop, with the host's plugins made from it. */
export interface LoadedPlugins {
  container: Container;
  plugins: Plugin[];
  events: Subject<Event>;
  /** Supplies the services that plugins may themselves bring. Calls that factories made to them wait for this. */
  provide: (services: { knowledge: Knowledge; workspace: Workspace }) => void;
}

/** Binds the host's modules and mapek's services, and then calls the plugin factories. */
export async function loadPlugins(options: CommonOptions): Promise<LoadedPlugins> {
  const { modules = [], plugins = [], seed = 1 } = options;
  const container = new Container({ defaultScope: 'Singleton' });
  await container.loadAsync(...modules);
  for (const name of ['history', 'documents', 'events', 'workspace'] as const) {
    const message = `bind tokens.${name}, which is mapek's; a plugin can bring the knowledge base or the workspace`;
    if (container.isBound(tokens[name])) throw new InputError({ path: ['modules'], message });
  }
  if (options.clock || !container.isBound(tokens.clock)) {
    container.rebind(tokens.clock).toConstantValue(options.clock ?? wallClock);
  }
  if (!container.isBound(tokens.random))
    container.bind(tokens.random).toResolvedValue(() => seededRandom(seed, 'plugins'));

  const get = <T>(id: ServiceIdentifier<T>): T => {
    if (container.isBound(id)) return container.get(id);
    const name = typeof id === 'symbol' ? id.description : typeof id === 'function' ? id.name : String(id);
    throw new Error(`no service is bound to "${name}"; bind it in a ContainerModule, and list that in \`modules\``);
  };
  const events = new Subject<Event>();
  container.bind(tokens.events).toConstantValue(new PluginEvents<Event>((subscriber) => events.subscribe(subscriber)));

  let provided: Parameters<LoadedPlugins['provide']>[0] | undefined;
  let provide!: LoadedPlugins['provide'];
  const ready = new Promise<Knowledge>((resolve) => (provide = (services) => resolve((provided = services).knowledge)));
  for (const name of ['history', 'documents'] as const) {
    container.bind(tokens[name]).toConstantValue(lateBound(async (call) => call((await ready)[name])));
  }
  const workspace = (): Workspace => {
    if (!provided) throw new Error('the workspace can be called only once the controller has been created');
    return provided.workspace;
  };
  container.bind(tokens.workspace).toConstantValue(lateBound((call) => call(workspace())));

  return { container, plugins: resolvePlugins(plugins, { get }), events, provide };
}

/** Stands in for a service that does not exist yet: each method call goes to the object that `forward` supplies. */
function lateBound(forward: (call: (service: object) => unknown) => unknown): object {
  const method =
    (key: string | symbol) =>
    (...args: unknown[]) =>
      forward((service) => (service as Record<string | symbol, (...args: unknown[]) => unknown>)[key]!(...args));
  // With a `then` method it would be taken for a promise.
  return new Proxy({}, { get: (_, key) => (key === 'then' || typeof key === 'symbol' ? undefined : method(key)) });
}

/** rxjs rethrows a subscriber's error outside any call, which would end the host program. This warns instead. */
class PluginEvents<T> extends Observable<T> {
  override lift<R>(operator?: Operator<T, R>): Observable<R> {
    return Object.assign(new PluginEvents<R>(), { source: this, operator });
  }

  override subscribe(given?: Partial<Observer<T>> | ((value: T) => void) | null): Subscription {
    if (given instanceof Subscriber) return super.subscribe(given);
    const observer = typeof given === 'function' ? { next: given } : given;
    const warn = (error: unknown): void => process.emitWarning(blame("a plugin's subscriber to the events", error));
    const contain = (work: () => unknown): void => void (async () => work())().catch(warn);
    return super.subscribe({
      next: (value) => contain(() => observer?.next?.(value)),
      error: (error) => contain(() => (observer?.error ? observer.error(error) : warn(error))),
      complete: () => contain(() => observer?.complete?.()),
    });
  }
}
