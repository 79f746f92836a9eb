import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import {
  backoff,
  batched,
  errorMessage,
  formatNumber,
  NoCapacityError,
  pluralize,
  RefusedError,
  sum,
} from 'mapek/plugin';
import type { Clock, Machine, Order } from 'mapek/plugin';
import { IDENTITY, ensureKeys, buildUserData } from './first-boot.js';
import { AttemptStateFiles, type RentedMachines } from './state-files.js';
import { accountBackoff } from './account-backoff.js';
import { ThrottledError, type Instance, type MachineType, type Provider } from './provider.js';

/** The runtime assumed for an order with no time limit. The controller always gives one. */
const MAX_RUNTIME_S = 86_400;
const RELEASE_TIMEOUT_MS = 20_000;
const MAX_FALLBACKS = 7;

export interface RentalOptions {
  allowanceS: number;
  cloudConfig: Record<string, unknown>;
  clock: Clock;
}

/** Rents an order's machines once, finds them again, and releases them. */
export class Rentals<Site> {
  readonly withBackoff = accountBackoff();
  /** All machines that carry a token. Concurrent callers share one listing. */
  readonly list = batched((expected: Machine[]) => this.withBackoff(() => this.provider.list(expected)));
  private readonly launches = pLimit(4);
  private readonly terminations = pLimit(4);

  constructor(
    private readonly provider: Provider<Site>,
    private readonly options: RentalOptions,
  ) {}

  /** `onLaunch` is called just before the launch request. */
  async rent(order: Order, site: Site, onLaunch: () => void): Promise<RentedMachines> {
    const files = new AttemptStateFiles(order);
    if (await files.read('released')) throw new RefusedError(`the attempt ${order.token} is over`);
    if (await files.read('rental')) {
      const found = await this.find(order);
      if (found) return found;
      await files.remove('rental');
    }
    const { allowanceS, cloudConfig, clock } = this.options;
    const lifetimeS = Math.ceil((order.timeLimitS ?? MAX_RUNTIME_S) + allowanceS);
    const inputGib = await measureInputs(order);

    const rental = await this.launches(async () => {
      const types = await this.withBackoff(() => this.provider.types(site));
      const [type, ...larger] = fittingTypes(types, { ...order, inputGib });
      const fallbacks = larger.filter(({ gpus }) => gpus === type.gpus).slice(0, MAX_FALLBACKS);
      const userData = buildUserData(await ensureKeys(files), lifetimeS, cloudConfig);
      const asked = { atS: clock.nowS(), lifetimeS, vcpus: type.vcpus, machines: [] };
      if (!(await files.add('rental', asked))) throw new Error('another controller is launching the same machines');
      try {
        const [tags, count] = [identityTags(order), machineCount(order)];
        const launch = { token: order.token, tags, count, type, fallbacks, inputGib, userData, site };
        const ids = await this.withBackoff(() => (onLaunch(), this.provider.launch(launch)));
        return { ...asked, machines: ids.sort() };
      } catch (error) {
        const launchedNothing = [NoCapacityError, RefusedError, ThrottledError].some((kind) => error instanceof kind);
        if (launchedNothing) await files.remove('rental');
        throw error;
      }
    });
    if (rental.machines.length < machineCount(order))
      throw new Error('the cloud has not yet named all of the machines');
    await files.replace('rental', rental);
    return rental;
  }

  async find(order: Order): Promise<RentedMachines | undefined> {
    const files = new AttemptStateFiles(order);
    const rental = await files.read('rental');
    // Nothing is launched before the state files record it.
    if (!rental || rental.machines.length > 0) return rental;
    const listed = await this.listFor(order, []);
    this.throwIfMoreMayAppear(order, rental, listed);
    if (listed.length === 0) return undefined;
    const found = { ...rental, machines: listed.map(({ id }) => id).sort() };
    await files.replace('rental', found);
    return found;
  }

  /** Returns only when the cloud shows all of the order's machines as gone. */
  async release(order: Order, known: RentedMachines | undefined): Promise<void> {
    const files = new AttemptStateFiles(order);
    const rental = known ?? (await files.read('rental'));
    const expected = new Set(rental?.machines);
    const asked = new Set<string>();
    const deadlineMs = performance.now() + RELEASE_TIMEOUT_MS;
    for (let tries = 1; ; tries++) {
      const listed = await this.listFor(order, [...expected]).catch(async (error: unknown) => {
        // Keys are made before any launch. Without them, credentials that do not work must not keep the attempt open.
        if (rental || asked.size > 0 || (await files.read('keys'))) throw error;
        return [];
      });
      const left = listed.filter(({ state }) => state !== 'gone').map(({ id }) => id);
      if (left.length === 0) {
        if (rental) this.throwIfMoreMayAppear(order, rental, listed);
        break;
      }
      if (performance.now() > deadlineMs) throw new Error(`the cloud has not yet removed ${left.join(', ')}`);
      await this.terminate(left.filter((id) => !asked.has(id)));
      for (const id of left) for (const ids of [asked, expected]) ids.add(id);
      await sleep(backoff(tries, 100, 5000));
    }
    await Promise.all([files.remove('keys'), files.remove(IDENTITY)]);
  }

  async terminate(ids: readonly string[]): Promise<void> {
    if (ids.length > 0) await this.terminations(() => this.withBackoff(() => this.provider.terminate(ids)));
  }

  private async listFor({ token }: Order, ids: readonly string[]): Promise<Instance[]> {
    return (await this.list(ids.map((id) => ({ id, token })))).filter((instance) => instance.token === token);
  }

  /** A machine may exist for a while before the cloud lists it. */
  private throwIfMoreMayAppear(order: Order, { atS }: RentedMachines, listed: readonly Instance[]): void {
    if (listed.length >= machineCount(order) || Math.abs(this.options.clock.nowS() - atS) > this.provider.graceS)
      return;
    throw new Error(
      `the cloud lists ${listed.length} of ${pluralize(machineCount(order), 'machine')}, and more may yet appear`,
    );
  }
}

const machineCount = ({ nodes, parts }: Order): number => nodes * parts.length;

/** Control characters would break EC2's XML listings, and Nova's database takes only three bytes a character. */
function identityTags({ name, owner }: Order): Record<string, string> {
  const clean = (text: string): string => text.replace(/[\p{Cc}\p{Cs}\uFFFE-\u{10FFFF}]/gu, '\uFFFD').slice(0, 255);
  return { 'mapek-application': clean(name), ...(owner && { 'mapek-owner': clean(owner) }) };
}

/** The GiB of the part with the largest inputs. An unreadable input is refused before any money is spent. */
async function measureInputs({ parts }: Order): Promise<number> {
  const bytes = new Map<string, number>();
  for (const source of new Set(parts.flatMap(({ inputs }) => inputs.map((input) => input.source)))) {
    const { size } = await stat(source).catch((error: unknown) => {
      throw new RefusedError(`an input cannot be read: ${errorMessage(error)}`);
    });
    bytes.set(source, size);
  }
  return Math.max(...parts.map(({ inputs }) => sum(inputs.map(({ source }) => bytes.get(source)!)))) / 2 ** 30;
}

type Needs = Pick<Order, 'vcpus' | 'memoryGib' | 'gpus'> & { inputGib?: number };

/** Smallest first. Throws a `NoCapacityError` if none fits. */
export function fittingTypes(
  types: readonly MachineType[],
  { vcpus = 0, memoryGib = 0, gpus = 0, inputGib = 0 }: Needs,
): [MachineType, ...MachineType[]] {
  const large = types.filter((type) => type.vcpus >= vcpus && type.memoryGib >= memoryGib && type.gpus >= gpus);
  const [best, ...others] = large
    .filter(({ diskGib = Infinity }) => diskGib >= inputGib)
    .sort((a, b) => a.gpus - b.gpus || a.vcpus - b.vcpus || a.memoryGib - b.memoryGib || a.id.localeCompare(b.id));
  if (best) return [best, ...others];
  if (types.length === 0) throw new NoCapacityError('the cloud offers no machine type that the resource can use');
  if (large.length > 0) {
    throw new NoCapacityError(`the disk is too small for ${formatNumber(inputGib)} GiB of inputs: raise diskGib`);
  }
  const size = (of: Pick<MachineType, 'vcpus' | 'memoryGib' | 'gpus'>): string =>
    `${pluralize(of.vcpus, 'vCPU')}, ${formatNumber(of.memoryGib)} GiB and ${pluralize(of.gpus, 'GPU')}`;
  const only = types.length === 1 ? `; ${types[0]!.name} has ${size(types[0]!)}` : '';
  throw new NoCapacityError(`no machine type of the resource has ${size({ vcpus, memoryGib, gpus })}${only}`);
}
