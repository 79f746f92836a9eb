import type { ServiceIdentifier } from 'inversify';
import type { Observable } from 'rxjs';
import type { Clock } from './clock.js';
import type { Event } from './events.js';
import type { Workspace } from './jobs/execute/workspace.js';
import type { History } from './knowledge/history.js';
import type { Documents } from './knowledge/knowledge.js';
import type { Random } from './random.js';

declare const service: unique symbol;

/** A service's identifier in the container, which also carries the service's type. */
export type Token<T> = symbol & { readonly [service]: T };

/** Tokens of one name are the same token, so a host and a plugin can each declare it. */
export const token = <T>(name: string): Token<T> => Symbol.for(name) as Token<T>;

/** The services that every controller binds, in both loops. A host's module may bind its own `clock` or `random`. */
export const tokens = {
  history: token<History>('mapek.history'),
  documents: token<Documents>('mapek.documents'),
  clock: token<Clock>('mapek.clock'),
  /** The job loop's events. In the data-centre loop it emits nothing. */
  events: token<Observable<Event>>('mapek.events'),
  /** Seeded by the controller's `seed`. */
  random: token<Random>('mapek.random'),
  workspace: token<Workspace>('mapek.workspace'),
} as const;

export interface PluginContext {
  /** The service that mapek or one of the host's `modules` has bound to `id`. Throws if there is none. */
  get: { <T>(id: Token<T>): T; <T>(id: ServiceIdentifier<T>): T };
}
