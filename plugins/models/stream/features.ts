import type { Configuration } from 'mapek/plugin';

/** The model's input: a job on one configuration. A `Run` is one too. */
export interface StreamQuery extends Configuration {
  application: string;
  version?: string;
  owner?: string;
}

/** A numeric feature is compared and regressed on in logs. A categorical one is only equal or not. */
export interface Feature {
  name: string;
  isNumeric: boolean;
  /** The value that every run so far has had, if there is one. Most features are constant, and cost nothing then. */
  constant?: number;
}

/** These are categorical: how a runtime scales with hardware is left to the default model. */
const HARDWARE = new Set(['nodes', 'splits', 'vcpus', 'memoryGib', 'gpus']);
const IGNORED = new Set(['pricePerHour', 'billingUnitS', 'powerWatts']);
const MAX_FEATURES = 32;

/** The features of one owner's runs of an application, in order of first appearance. */
export class Features {
  readonly list: Feature[] = [{ name: 'resource and version', isNumeric: false }];
  private isEmpty = true;

  /** Adds the features that `run` is the first to have, and encodes it. */
  learn(run: StreamQuery): number[] {
    const { parameters } = run;
    for (const name in parameters) {
      const value = parameters[name];
      const isNumeric = typeof value === 'number' && !HARDWARE.has(name);
      const isKnown = IGNORED.has(name) || this.list.some((feature) => feature.name === name);
      if (!isKnown && this.list.length < MAX_FEATURES) this.list.push({ name, isNumeric });
    }
    const values = this.encode(run);
    this.list.forEach((feature, k) => {
      feature.constant = this.isEmpty || feature.constant === values[k] ? values[k] : undefined;
    });
    this.isEmpty = false;
    return values;
  }

  /** One number for each feature: a logarithm, or a category's code. NaN where there is no value, or no logarithm. */
  encode({ resource, version = '', parameters }: StreamQuery): number[] {
    return this.list.map(({ name, isNumeric }, index) => {
      if (index === 0) return hash(resource) + hash(version) / 2 ** 32;
      const value = parameters[name];
      if (typeof value === 'number') return !isNumeric ? value : value > 0 ? Math.log(value) : NaN;
      return isNumeric || value === undefined ? NaN : hash(String(value));
    });
  }
}

/** FNV-1a. */
function hash(text: string): number {
  let code = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) code = Math.imul(code ^ text.charCodeAt(i), 0x01000193);
  return code;
}
