import type { z } from 'zod';
import { finding, type Capacity, type Finding, type Machine } from 'mapek/plugin';

export interface Instance extends Machine {
  /** A `down` machine will not run the job, but may still be billed. A `gone` machine is not billed. */
  state: 'starting' | 'running' | 'down' | 'gone';
  /** Why it is down or gone. */
  reason?: string;
  publicAddress?: string;
  privateAddress?: string;
}

export interface MachineType {
  id: string;
  name: string;
  vcpus: number;
  memoryGib: number;
  gpus: number;
  /** The disk space for a job's files, where it is fixed. */
  diskGib?: number;
}

export interface Launch<Site> {
  /** Each machine must carry it from its creation. */
  token: string;
  /** The application and the owner, for the cloud's own records. Each value has at most 255 characters. */
  tags: Record<string, string>;
  count: number;
  type: MachineType;
  /** Other types that fit, smallest first, for a cloud that is out of `type`. */
  fallbacks: MachineType[];
  /** The size of the inputs that one machine gets. */
  inputGib: number;
  /** For cloud-init, in base64. It holds a private key: keep it out of errors. */
  userData: string;
  site: Site;
}

/** The cloud rejected a call for its rate limit, without acting on it. */
export class ThrottledError extends Error {
  override readonly name = 'ThrottledError';
}

/** The calls to a cloud that `virtualClusters` needs. `Site` is a resource's validated `options`. */
export interface Provider<Site> {
  /** The schema of a resource's `options`. */
  site: z.ZodType<Site>;
  /** How long a machine that exists may be missing from `list`. */
  graceS: number;
  /** The doctor's advice for when the cloud cannot be listed. */
  accessFix: string;
  /** The available machine types that the resource allows. */
  types(site: Site): Promise<MachineType[]>;
  /**
   * Returns the new machines' ids. After a `NoCapacityError` or a `RefusedError`, `list` must show any that were made.
   * A quota that will free up is a `QuotaError`. A request whose outcome is unclear must not be sent again.
   */
  launch(launch: Launch<Site>): Promise<string[]>;
  /**
   * Every machine that carries a token, or an error. Includes as `gone` the `expected` machines that are confirmed
   * deleted.
   */
  list(expected: readonly Machine[]): Promise<Instance[]>;
  terminate(ids: readonly string[]): Promise<void>;
  /** The account's quotas and the current prices. */
  offer(site: Site, types: readonly MachineType[]): Promise<Capacity>;
  /** Checks the prerequisites for launching `type`, such as the image and the network. */
  doctor(site: Site, type: MachineType): Promise<Finding[]>;
  close?(): void;
}

/** For a provider's `doctor`: whether the resource's security groups open port 22. */
export const checkSshRules = (isOpen: () => Promise<boolean>): Promise<Finding> =>
  finding(
    'the security groups admit SSH',
    'Name in the option securityGroups a group that opens port 22 to the controller.',
    async () => {
      if (!(await isOpen())) throw new Error('no rule opens port 22');
    },
  );
