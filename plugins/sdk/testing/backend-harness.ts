import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Backend, LaunchedAttempt, Order, PartReport, StagedFile } from 'mapek/plugin';

export interface BackendSuiteOptions {
  /** Makes the backend. It is called again to simulate a restart of the controller. */
  create(): Backend | Promise<Backend>;
  /** Fields for every order, such as a `resource` with its `options`, or `vcpus`. */
  order?: Partial<Order>;
  /** Where the orders' folders are made. Default: the system's temporary folder. */
  folder?: string;
  /** How long a short job may take from its start to its end. Default 120. */
  withinS?: number;
}

const POLL_MS = 200;
const hasEnded = ({ status }: PartReport): boolean => !['queued', 'running', 'unknown'].includes(status);

/** Calls a backend as the controller would for one check, and releases the check's attempts afterwards. */
export class BackendHarness {
  private readonly attempts = new Map<Order, LaunchedAttempt | undefined>();
  private readonly reports = new Map<string, Map<number, PartReport>>();

  private constructor(
    private readonly options: BackendSuiteOptions,
    private readonly folder: string,
    public backend: Backend,
  ) {}

  static async run(options: BackendSuiteOptions, check: (harness: BackendHarness) => Promise<void>): Promise<void> {
    const backend = await options.create();
    const folder = await realpath(await mkdtemp(join(options.folder ?? tmpdir(), "mapek's harness ")));
    const harness = new BackendHarness(options, folder, backend);
    try {
      await check(harness);
    } finally {
      await harness.close();
    }
  }

  /** An order of one part that runs a shell script, unless `changes` say otherwise. */
  order(script: string, changes: Partial<Order> = {}): Order {
    const token = `t-${randomUUID()}`;
    const order: Order = {
      token,
      name: 'a "harness" of $HOME',
      folder: join(this.folder, token),
      resource: { name: 'harness', backend: this.backend.name },
      parameters: {},
      nodes: 1,
      launch: 'single',
      env: {},
      parts: [{ index: 0, command: ['sh', '-c', script], inputs: [] }],
      outputs: [],
      ...this.options.order,
      ...changes,
    };
    this.attempts.set(order, undefined);
    return order;
  }

  async input(name: string, content: string | Uint8Array, mode?: number): Promise<StagedFile> {
    const source = join(this.folder, 'inputs', name);
    await mkdir(dirname(source), { recursive: true });
    await writeFile(source, content, { mode });
    return { name, source };
  }

  async start(order: Order): Promise<LaunchedAttempt> {
    return this.adopt(order, await this.backend.start(order));
  }

  /** Handles go through JSON, as they do in the store. */
  adopt(order: Order, handle: LaunchedAttempt['handle']): LaunchedAttempt {
    const attempt = { order, handle: JSON.parse(JSON.stringify(handle)) as LaunchedAttempt['handle'] };
    this.attempts.set(order, attempt);
    return attempt;
  }

  async restart(): Promise<void> {
    await this.backend.close?.();
    this.backend = await this.options.create();
  }

  /** Polls until `isDone` accepts the last report of each part. */
  async until(
    attempt: LaunchedAttempt,
    isDone: (parts: PartReport[]) => boolean | Promise<boolean>,
  ): Promise<PartReport[]> {
    const { token, parts } = attempt.order;
    const known = this.reports.get(token) ?? new Map<number, PartReport>();
    this.reports.set(token, known);
    const deadline = this.deadline();
    for (;;) {
      const askedMs = performance.now();
      const report = (await this.backend.poll([attempt])).find((report) => report.token === token);
      if (report?.handle) attempt.handle = JSON.parse(JSON.stringify(report.handle)) as LaunchedAttempt['handle'];
      for (const part of report?.parts ?? []) {
        if (!known.has(part.index) || !hasEnded(known.get(part.index)!)) known.set(part.index, part);
      }
      const last = parts.map(({ index }): PartReport => known.get(index) ?? { index, status: 'queued' });
      if (await isDone(last)) return last;
      if (last.every(hasEnded) || performance.now() > deadline) {
        throw new Error(`the attempt did not reach the expected state: ${JSON.stringify(last)}`);
      }
      // A slow service spends at most half of its time on polls.
      await sleep(Math.max(POLL_MS, performance.now() - askedMs));
    }
  }

  /** Waits for all parts to end, and collects. */
  async finish(attempt: LaunchedAttempt, keepWork = false): Promise<PartReport[]> {
    const parts = await this.until(attempt, (parts) => parts.every(hasEnded));
    await this.backend.collect?.(attempt, { keepWork });
    return parts;
  }

  async complete(order: Order, keepWork = false): Promise<PartReport[]> {
    return this.finish(await this.start(order), keepWork);
  }

  /** Retries, as the controller does, until the backend confirms the release. */
  async release(order: Order, handle?: LaunchedAttempt['handle']): Promise<void> {
    for (const deadline = this.deadline(); ; await sleep(POLL_MS)) {
      try {
        return await this.backend.release(order, handle);
      } catch (error) {
        if (performance.now() > deadline) throw error;
      }
    }
  }

  /** A file of the order's folder, such as `part-0/stdout`. */
  read(order: Order, name: string): Promise<string> {
    return readFile(join(order.folder, name), 'utf8');
  }

  private deadline(): number {
    return performance.now() + 1000 * (this.options.withinS ?? 120);
  }

  private async close(): Promise<void> {
    try {
      for (const [order, attempt] of this.attempts) await this.release(order, attempt?.handle);
    } finally {
      await this.backend.close?.();
      await rm(this.folder, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}
