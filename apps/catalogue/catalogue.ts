import { join, resolve } from 'node:path';
import { z } from 'zod';
import pLimit from 'p-limit';
import { hasEnded, type Controller } from '../../core/index.js';
import { errorMessage, InputError, validate } from '../../descriptors/index.js';
import { Account, type Caller } from './account.js';
import { entrySchema, Listing, type Entry, type Offer } from './listing.js';
import { OwnerQueue } from './owner-queue.js';
import { shortHash, listFolder, Uploads, type Hold, type UploadLimits } from './uploads.js';

export interface CatalogueOptions {
  applications: Entry[];
  /** Defaults: the folder `.mapek/uploads`, 2 GiB a file, 20 GiB an owner, and an hour. */
  uploads?: Partial<UploadLimits> & { folder?: string };
}

/** The applications that an operator offers to callers who are not trusted with a command. */
export interface Catalogue {
  readonly controller: Controller;
  readonly offers: readonly Offer[];
  /** The caller's account. It is cheap, so make one for each request. */
  as(caller: string | Caller): Account;
  /** Like the controller's `erase`, and deletes the owner's uploads too. */
  erase(owner: string): ReturnType<Controller['erase']>;
  /** Deletes the uploads that have expired. A timer does this too. */
  sweep(): Promise<void>;
  /** Stops the timer, and leaves the controller open. */
  close(): Promise<void>;
}

/** How long to keep uploads for an unknown job, which may belong to another knowledge base that shares the folder. */
const UNKNOWN_JOB_HOLD_S = 14 * 86_400;

const optionsSchema = z.strictObject({
  applications: z.array(entrySchema),
  uploads: z
    .strictObject({
      folder: z.string().min(1).default(join('.mapek', 'uploads')),
      mostFileBytes: z
        .int()
        .min(1)
        .default(2 * 2 ** 30),
      mostOwnerBytes: z
        .int()
        .min(1)
        .default(20 * 2 ** 30),
      keepS: z.number().positive().default(3600),
    })
    .prefault({}),
});

/** Reads and checks the applications. Throws an `InputError` that names what is wrong with one. */
export async function openCatalogue(controller: Controller, options: CatalogueOptions): Promise<Catalogue> {
  const { applications, uploads: limits } = validate(optionsSchema, options);
  const listings = await loadListings(applications);
  const root = resolve(limits.folder);
  const stores = new Map<string, Uploads>();
  const storeIn = (folder: string): Uploads => {
    if (!stores.has(folder)) stores.set(folder, new Uploads(join(root, folder), limits));
    return stores.get(folder)!;
  };
  const deps = {
    controller,
    listings,
    plans: new OwnerQueue('plans', { perOwner: 4, total: Infinity, maxPending: 1000 }),
    dryRuns: new OwnerQueue('dry runs', { perOwner: 1, total: 2, maxPending: 20 }),
    uploadsFor: (owner: string) => storeIn(`owner-${shortHash(owner)}`),
  };

  const isLive = async ({ owner, key, id, atS }: Hold): Promise<boolean> => {
    const [job] = id ? [await controller.job(id)] : await controller.jobs({ owner, key });
    return job ? !hasEnded(job.status) : atS > Date.now() / 1000 - UNKNOWN_JOB_HOLD_S;
  };
  const sweeps = pLimit(1);
  const sweep = (): Promise<void> =>
    sweeps(async () => {
      const found = (await listFolder(root)).filter((name) => /^owner-[0-9a-f]{32}$/.test(name));
      for (const folder of new Set([...found, ...stores.keys()])) {
        if (!(await storeIn(folder).sweep(isLive))) stores.delete(folder);
      }
    });
  const warn = (error: unknown): void =>
    process.emitWarning(`expired uploads were not deleted: ${errorMessage(error)}`);
  const timer = setInterval(() => void sweep().catch(warn), Math.min(300, limits.keepS) * 1000).unref();

  await sweep();

  return {
    controller,
    offers: [...listings.values()].map(({ offer }) => offer),
    as: (caller) => new Account(checkCaller(typeof caller === 'string' ? { owner: caller } : caller), deps),
    async erase(owner) {
      const erased = await controller.erase(owner);
      await deps.uploadsFor(owner).clear();
      return erased;
    },
    sweep,
    async close() {
      clearInterval(timer);
      await sweeps(async () => {});
    },
  };
}

/** To the controller a missing owner means every owner, so it must be refused here. */
function checkCaller(caller: Caller): Caller {
  const { owner, isOperator } = caller ?? {};
  if (typeof owner === 'string' && (owner || isOperator === true)) return caller;
  throw new TypeError('a caller needs an owner, as text that is not empty');
}

async function loadListings(entries: z.output<typeof entrySchema>[]): Promise<Map<string, Listing>> {
  const listings = new Map<string, Listing>();
  for (const [i, entry] of entries.entries()) {
    const listing = await Listing.load(entry).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(
        error.problems.map((problem) =>
          problem.file ? problem : { ...problem, path: ['applications', i, ...(problem.path ?? [])] },
        ),
      );
    });
    const { name } = listing.offer;
    if (listings.has(name)) throw new InputError({ path: ['applications', i], message: `"${name}" is listed twice` });
    listings.set(name, listing);
  }
  return listings;
}
