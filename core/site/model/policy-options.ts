import { didYouMean, InputError, quoted } from '../../../descriptors/index.js';
import type { PolicyContext } from './policy.js';

type PolicyOptions = PolicyContext['options'];

/** Notes which options the policies read, so that a plugin need not declare its own for a misspelling to be caught. */
export class TrackedOptions {
  /** The options, to be handed to the policies. */
  readonly view: PolicyOptions;
  readonly #read = new Set<string>();

  constructor(private readonly given: PolicyOptions = {}) {
    const track = (name: string | symbol): string | symbol => {
      if (typeof name === 'string') this.#read.add(name);
      return name;
    };
    this.view = new Proxy(given, {
      get: (options, name): unknown => Reflect.get(options, track(name)),
      has: (options, name) => Reflect.has(options, track(name)),
    });
  }

  /** The given options that have been read. */
  get used(): PolicyOptions {
    return Object.fromEntries(Object.entries(this.given).filter(([name]) => this.#read.has(name)));
  }

  /** Throws for a given option that has not been read. `policies` names them for the message. */
  refuseUnused(policies: string): void {
    const name = Object.keys(this.given).find((name) => !this.#read.has(name));
    if (name === undefined) return;
    const advice = this.#read.size > 0 ? didYouMean(name, this.#read) : ', which takes none';
    throw new InputError(`there is no option ${quoted(name)} for ${policies}${advice}`);
  }
}
