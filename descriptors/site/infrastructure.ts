import { z } from 'zod';
import { amount, count, list, name, positive } from './fields.js';

export const MAX_HOSTS = 1_000_000;
export const MAX_VMS = 5_000_000;

const host = z.strictObject({
  /** With `count`, hosts are named `name-0`, `name-1`, ... */
  name,
  count: count.max(MAX_HOSTS).optional(),
  cores: count,
  frequencyGhz: positive.optional(),
  /** Missing memory or disk sets no limit. */
  memoryGib: positive.optional(),
  diskGib: positive.optional(),
  /** Replaces the site's `overcommit.cpu` for this host. */
  cpuOvercommit: positive.optional(),
  features: list('feature', name).optional(),
  rack: name.optional(),
  location: name.optional(),
  /** A `disabled` host runs and keeps its VMs, but takes no more. */
  state: z.enum(['on', 'off', 'booting', 'disabled', 'failed']).optional(),
  bootS: amount.optional(),
  /** Power at evenly spaced loads from idle to full: two values make a straight line. */
  watts: z.array(amount).min(2).max(1001).meta({ xmlEntry: 'value' }).optional(),
  offWatts: amount.optional(),
  /** The share of its CPU that is busy outside its VMs, which adds to its power. */
  outsideLoad: amount.max(1).optional(),
  pricePerHour: amount.optional(),
  billingUnitS: positive.optional(),
});

/** A VM's size and placement constraints. */
export const vmShape = {
  kind: name.optional(),
  cores: positive,
  /** The speed of each of its cores; by default, its host's. */
  frequencyGhz: positive.optional(),
  memoryGib: amount.optional(),
  diskGib: amount.optional(),
  needs: list('feature', name).optional(),
  /** VMs with the same key never share a host. */
  spread: name.optional(),
  /** With `rack`, they do not share a rack either. */
  spreadBy: z.enum(['host', 'rack']).optional(),
  weight: positive.optional(),
  capCores: positive.optional(),
};

const vm = z.strictObject({
  name,
  count: count.max(MAX_VMS).optional(),
  /** Without one, the VM is waiting to be placed. */
  host: name.optional(),
  ...vmShape,
  /** The share of its cores that it uses. */
  load: amount.max(1).optional(),
  /** Its load in steps that repeat. A simulation uses these in place of `load`. */
  loadHistory: z
    .strictObject({ stepS: positive.min(1), values: list('value', amount.max(1), 100_000).min(1) })
    .optional(),
  ageS: amount.optional(),
});

const speed = { mibPerS: positive, latencyS: amount.optional() };

const network = z.strictObject({
  withinRack: z.strictObject(speed).optional(),
  betweenRacks: z.strictObject(speed).optional(),
  betweenLocations: z.strictObject(speed).optional(),
  /** Exceptions, between two hosts, racks or locations. */
  links: list('link', z.strictObject({ from: name, to: name, ...speed })).optional(),
});

export const infrastructureSchema = z.strictObject({
  $schema: z.string().optional(),
  name: name.optional(),
  hosts: z.array(host).min(1).max(MAX_HOSTS).meta({ xmlEntry: 'host' }),
  vms: list('vm', vm, MAX_VMS).optional(),
  /** Without one, migrations are instant. */
  network: network.optional(),
  /** The share of its speed that a VM loses while it migrates. */
  migrationSlowdown: amount.lt(1).optional(),
  /** Whether the cores that VMs reserve must fit a host, or only the CPU that they use. */
  packBy: z.enum(['reserved', 'used']).optional(),
  overcommit: z.strictObject({ cpu: positive.optional(), memory: positive.optional() }).optional(),
});

export const infrastructureKind = { root: 'infrastructure', schema: infrastructureSchema, mostBytes: 2 ** 28 };

export type Infrastructure = z.output<typeof infrastructureSchema>;
export type HostEntry = z.output<typeof host>;
export type VmEntry = z.output<typeof vm>;
export type NetworkEntry = z.output<typeof network>;
export type VmShape = z.output<z.ZodObject<typeof vmShape>>;

/** The names that an entry stands for. */
export function namesOf({ name, count }: { name: string; count?: number }): string[] {
  return count === undefined ? [name] : Array.from({ length: count }, (_, i) => `${name}-${i}`);
}
