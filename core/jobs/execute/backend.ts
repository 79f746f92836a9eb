import type { Resource } from '../../../descriptors/index.js';
import type { Handle, PartReport } from '../../knowledge/job-state.js';
import type { Order } from '../../knowledge/order.js';

export interface LaunchedAttempt<H extends Handle = Handle> {
  order: Order;
  handle: H;
}

export interface AttemptReport<H extends Handle = Handle> {
  token: string;
  /** A part that is left out keeps its state. */
  parts: PartReport[];
  /** Replaces the stored handle. */
  handle?: H;
}

/** A resource's size and load. Totals narrow a job's ranges; the free amounts change only the expected wait. */
export interface Capacity {
  nodes?: number;
  /** The fewest nodes that a job may have. */
  minNodes?: number;
  /** Of the largest node. */
  vcpus?: number;
  memoryGib?: number;
  gpus?: number;
  /** Set where jobs get whole nodes: the cores that each node is accounted with. */
  exclusiveVcpus?: number;
  totalVcpus?: number;
  freeVcpus?: number;
  /** Set by the controller for a `pool`. */
  freeMemoryGib?: number;
  maxRuntimeS?: number;
  /** Fills in for a job that gives no price. */
  pricePerHour?: number;
  /** Set where nothing queues jobs for us. It names the machine whose cores and memory the controller hands out. */
  pool?: string;
}

/** A rented machine that carries one of our tokens. */
export interface Machine {
  id: string;
  token: string;
}

/** One check of `mapek doctor`. */
export interface Finding {
  ok: boolean;
  what: string;
  /** Advice for the operator. */
  fix?: string;
}

export interface LogQuery {
  part: number;
  stream: 'stdout' | 'stderr';
  /** How much of the end to read. */
  mostBytes: number;
}

/** Thrown by `start` when there is no room now. The job moves on to its next candidate. */
export class NoCapacityError extends Error {
  override readonly name: string = 'NoCapacityError';
}

/** Thrown by `start` when a submit limit or a quota is used up. The job tries other candidates, or waits; it never fails. */
export class QuotaError extends NoCapacityError {
  override readonly name = 'QuotaError';
}

/** Thrown by `start` when the order itself was turned down, so that sending it again cannot help. */
export class RefusedError extends Error {
  override readonly name = 'RefusedError';
}

/**
 * Runs attempts. Any call may be repeated, by this process or by its successor, and must then do no harm. Unless
 * said otherwise, a call that throws is tried again later and changes no job. A call that has not answered in
 * five minutes marks its jobs as stale; only `start` and `collect` may take longer, up to six hours.
 */
export interface Backend<H extends Handle = Handle> {
  name: string;
  /** Whether it rents machines. It is then used only under a spending cap. */
  rents?: boolean;
  /** Seconds between polls, read anew after each call. Default 5. With 0 it is polled on every tick, and asks for none. */
  pollS?: number;
  /**
   * Stages the inputs and starts every part. Any error but the two above leaves it unclear whether the order
   * arrived, so `find` is asked before `start` is called again. A part must run once even if it is started twice.
   */
  start(order: Order): Promise<H>;
  /** Looks an order up by its token. Returns nothing only if it is certain that the order never arrived. */
  find(order: Order): Promise<H | undefined>;
  /** Reports on all attempts at once. An attempt that is left out keeps its state. Only evidence may end a part. */
  poll(attempts: readonly LaunchedAttempt<H>[]): Promise<AttemptReport<H>[]>;
  /** Asks every part to stop. Polls go on until they report that all have ended. */
  cancel(attempt: LaunchedAttempt<H>): Promise<void>;
  /**
   * Once all parts have ended, brings their outputs and streams into the order's `folder`; for a part that did not
   * succeed, its whole working folder if `keepWork` is set. Files that do not exist are no error.
   */
  collect?(attempt: LaunchedAttempt<H>, options: { keepWork: boolean }): Promise<void>;
  /**
   * Frees all that the order holds, and returns only when that is confirmed. Also called after a failed start.
   * With `keepFiles` the outputs could not be collected, so the files should stay where storage costs nothing.
   */
  release(order: Order, handle: H | undefined, options?: { keepFiles: boolean }): Promise<void>;
  /** The backend's monitor. */
  capacity?(resource: Resource): Promise<Capacity>;
  /** The end of a running part's stream, where that is not yet in the order's `folder`. */
  logs?(attempt: LaunchedAttempt<H>, query: LogQuery): Promise<string>;
  /** Every machine that carries a token, whichever database issued it. A partial list is an error. */
  machines?(): Promise<Machine[]>;
  /** Ends machines whose attempt is over. */
  remove?(machines: Machine[]): Promise<void>;
  /** Checks the set-up, and that of the given resources. */
  doctor?(resources: readonly Resource[]): Promise<Finding[]>;
  /** Called when the controller closes. Running attempts go on. */
  close?(): Promise<void>;
}

/** The backend that runs a resource's jobs, if the controller has it. */
export type BackendFor = (resource: Resource) => Backend | undefined;
