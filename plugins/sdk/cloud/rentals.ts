import { access } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { batched, errorMessage, formatNumber, NoCapacityError, pluralize, RefusedError } from 'mapek/plugin';
import type { Clock, Machine, Order } from 'mapek/plugin';
import { IDENTITY, keysOf, userDataOf } from './first-boot.js';
import { Journal, type Rental } from './journal.js';
import { sharedPace } from './pacing.js';
import { ThrottledError, type Instance, type MachineType, type Provider } from './provider.js';

/** For an order with no time limit. The controller always gives one. */
const LONGEST_RUN_S = 86_400;
const CONFIRM_WITHIN_MS = 20_000;

export interface RentalTerms {
  allowanceS: number;
  cloudConfig: Record<string, unknown>;
  clock: Clock;
}

/** Rents an order's machines once, finds them again, and gives them back. */
export class Rentals<Site> {
  readonly pace = sharedPace();
  /** All machines that carry a token. Callers that ask together share one listing. */
  readonly list = batched((expected: Machine[]) => this.pace(() => this.provider.list(expected)));
  private readonly launches = pLimit(4);
  private readonly terminations = pLimit(4);

  constructor(
    private readonly provider: Provider<Site>,
    private readonly terms: RentalTerms,
  ) {}

  /** `onLaunch` is called as the cloud is asked. */
  async rent(order: Order, site: Site, onLaunch: () => void): Promise<Rental> {
    const journal = new Journal(order);
    if (await journal.read('released')) throw new RefusedError(`the attempt ${order.token} is over`);
    if (await journal.read('rental')) {
      const found = await this.find(order);
      if (found) return found;
      await journal.remove('rental');
    }
    const { allowanceS, cloudConfig, clock } = this.terms;
    const lifetimeS = Math.ceil((order.timeLimitS ?? LONGEST_RUN_S) + allowanceS);
    await checkInputs(order);

    const rental = await this.launches(async () => {
      const type = smallestFitting(await this.pace(() => this.provider.types(site)), order);
      const userData = userDataOf(await keysOf(journal), lifetimeS, cloudConfig);
      const asked = { atS: clock.nowS(), lifetimeS, vcpus: type.vcpus, machines: [] };
      if (!(await journal.add('rental', asked))) throw new Error('another controller is launching the same machines');
      try {
        const launch = { token: order.token, count: countOf(order), type, userData, site };
        const ids = await this.pace(() => (onLaunch(), this.provider.launch(launch)));
        return { ...asked, machines: ids.sort() };
      } catch (error) {
        const isClear = [NoCapacityError, RefusedError, ThrottledError].some((kind) => error instanceof kind);
        if (isClear) await journal.remove('rental');
        throw error;
      }
    });
    if (rental.machines.length < countOf(order)) throw new Error('the cloud has not yet named all of the machines');
    await journal.replace('rental', rental);
    return rental;
  }

  async find(order: Order): Promise<Rental | undefined> {
    const journal = new Journal(order);
    const rental = await journal.read('rental');
    // Nothing is launched before it is in the journal.
    if (!rental || rental.machines.length > 0) return rental;
    const listed = await this.listFor(order, []);
    this.awaitStragglers(order, rental, listed);
    if (listed.length === 0) return undefined;
    const found = { ...rental, machines: listed.map(({ id }) => id).sort() };
    await journal.replace('rental', found);
    return found;
  }

  /** Returns only when the cloud shows all of the order's machines as gone. */
  async giveBack(order: Order, known: Rental | undefined): Promise<void> {
    const journal = new Journal(order);
    const rental = known ?? (await journal.read('rental'));
    const expected = new Set(rental?.machines);
    const asked = new Set<string>();
    const giveUpMs = performance.now() + CONFIRM_WITHIN_MS;
    for (let pauseMs = 100; ; pauseMs *= 2) {
      const listed = await this.listFor(order, [...expected]);
      const left = listed.filter(({ state }) => state !== 'gone').map(({ id }) => id);
      if (left.length === 0) {
        if (rental) this.awaitStragglers(order, rental, listed);
        break;
      }
      if (performance.now() > giveUpMs) throw new Error(`the cloud has not yet removed ${left.join(', ')}`);
      await this.terminate(left.filter((id) => !asked.has(id)));
      for (const id of left) for (const ids of [asked, expected]) ids.add(id);
      await sleep(pauseMs);
    }
    await Promise.all([journal.remove('keys'), journal.remove(IDENTITY)]);
  }

  async terminate(ids: readonly string[]): Promise<void> {
    if (ids.length > 0) await this.terminations(() => this.pace(() => this.provider.terminate(ids)));
  }

  private async listFor({ token }: Order, ids: readonly string[]): Promise<Instance[]> {
    return (await this.list(ids.map((id) => ({ id, token })))).filter((instance) => instance.token === token);
  }

  /** A machine may exist for a while before the cloud lists it. */
  private awaitStragglers(order: Order, { atS }: Rental, listed: readonly Instance[]): void {
    if (listed.length >= countOf(order) || Math.abs(this.terms.clock.nowS() - atS) > this.provider.graceS) return;
    throw new Error(
      `the cloud lists ${listed.length} of ${pluralize(countOf(order), 'machine')}, and more may yet appear`,
    );
  }
}

const countOf = ({ nodes, parts }: Order): number => nodes * parts.length;

/** Before any money is spent. */
async function checkInputs({ parts }: Order): Promise<void> {
  for (const source of new Set(parts.flatMap(({ inputs }) => inputs.map((input) => input.source)))) {
    await access(source).catch((error: unknown) => {
      throw new RefusedError(`an input cannot be read: ${errorMessage(error)}`);
    });
  }
}

type Needs = Pick<Order, 'vcpus' | 'memoryGib' | 'gpus'>;

export function smallestFitting(
  types: readonly MachineType[],
  { vcpus = 0, memoryGib = 0, gpus = 0 }: Needs,
): MachineType {
  const [best] = types
    .filter((type) => type.vcpus >= vcpus && type.memoryGib >= memoryGib && type.gpus >= gpus)
    .sort((a, b) => a.gpus - b.gpus || a.vcpus - b.vcpus || a.memoryGib - b.memoryGib || a.id.localeCompare(b.id));
  if (best) return best;
  if (types.length === 0) throw new NoCapacityError('the cloud offers no machine type that the resource names');
  const size = (of: Required<Needs>): string =>
    `${pluralize(of.vcpus, 'vCPU')}, ${formatNumber(of.memoryGib)} GiB and ${pluralize(of.gpus, 'GPU')}`;
  const only = types.length === 1 ? `; ${types[0]!.name} has ${size(types[0]!)}` : '';
  throw new NoCapacityError(`no machine type of the resource has ${size({ vcpus, memoryGib, gpus })}${only}`);
}
