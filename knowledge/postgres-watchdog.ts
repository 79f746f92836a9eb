import { randomUUID } from 'node:crypto';
import type pg from 'pg';

const CHECK_INTERVAL_MS = 2500;
const PROBE_TIMEOUT_MS = 5000;
const QUERY_TIMEOUT_MS = 120_000;

/** `disabled` is every session's state where `track_activities` is off. */
const IS_RUNNING = `select 1 from pg_stat_activity
  where state = 'disabled' or state = 'active' and starts_with(query, $1)`;

/**
 * Detects connections that went silent, as they do after a failover that resets nothing. A slow query cannot be told
 * from a lost one by time alone, so the watchdog asks the server, over a new connection, whether it runs the query.
 */
export class Watchdog {
  private readonly idle = new Set<pg.PoolClient>();
  /** A comment marks each query, since a pooler hides which server process runs it. */
  private readonly marks = new WeakMap<pg.PoolClient, string>();

  constructor(
    pool: pg.Pool,
    private readonly newClient: (config: pg.ClientConfig) => pg.Client,
  ) {
    pool
      .on('connect', (client) => this.marks.set(client, `/* mapek ${randomUUID()} */ `))
      .on('release', (_, client) => this.idle.add(client))
      .on('acquire', (client) => this.idle.delete(client))
      .on('remove', (client) => this.idle.delete(client));
  }

  /** Runs a query. If the connection is silent, it is destroyed, so that this query and any later one fail at once. */
  async query(client: pg.PoolClient, request: pg.QueryArrayConfig): Promise<pg.QueryArrayResult> {
    const mark = this.marks.get(client)!;
    const deadlineMs = performance.now() + QUERY_TIMEOUT_MS;
    let [misses, isDone] = [0, false];
    const check = async (): Promise<void> => {
      const isRunning = await this.isRunning(mark).catch(() => undefined);
      if (isDone) return;
      if (isRunning !== undefined) misses = isRunning ? 0 : misses + 1;
      // After one miss, the answer may still be on its way.
      if (misses < 2 && performance.now() < deadlineMs) return void timer.refresh();
      // The idle connections lead to the same server, and each would take as long to find out.
      await Promise.all([...this.idle].map((other) => destroy(other)));
      await destroy(client, new Error(misses < 2 ? 'a query took over 120 s' : 'the server stopped answering'));
    };
    const timer = setTimeout(() => void check(), CHECK_INTERVAL_MS);
    try {
      return await client.query({ ...request, text: mark + request.text });
    } finally {
      isDone = true;
      clearTimeout(timer);
    }
  }

  private async isRunning(mark: string): Promise<boolean> {
    const probe = this.newClient({ connectionTimeoutMillis: PROBE_TIMEOUT_MS, query_timeout: PROBE_TIMEOUT_MS });
    probe.on('error', () => {});
    try {
      await probe.connect();
      return (await probe.query(IS_RUNNING, [mark])).rows.length > 0;
    } finally {
      void probe.end().catch(() => {});
    }
  }
}

/** Resolves once the pool knows that the connection is gone. */
async function destroy(client: pg.PoolClient, error?: Error): Promise<void> {
  const { stream } = (client as pg.Client).connection;
  if (!stream.closed) await new Promise((resolve) => stream.once('close', resolve).destroy(error));
}
