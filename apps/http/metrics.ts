import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Subscription } from 'rxjs';
import { hasEnded, JOB_STATUSES, type Controller, type Event, type SiteController } from '../../core/index.js';
import type { EventStreams } from './event-streams.js';

const LATENCIES_S = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10];
const RATIOS = [0.25, 0.5, 0.8, 0.9, 0.95, 1.05, 1.1, 1.25, 2, 4];

/** The metrics for Prometheus. No label holds a caller's text, so the number of series is bounded. */
export class Metrics {
  // A registry of its own, since the host may use prom-client's global one.
  readonly registry = new Registry();
  private readonly requests = new Histogram({
    ...this.named('http_request_seconds', 'Time until the response begins.'),
    labelNames: ['route', 'status'],
    buckets: LATENCIES_S,
  });
  private readonly submitted = new Counter(this.named('jobs_submitted_total', 'Jobs accepted.'));
  private readonly ended = new Counter({ ...this.named('jobs_ended_total', 'Jobs ended.'), labelNames: ['status'] });
  private readonly troubles = new Counter(this.named('troubles_total', 'Failures in the background.'));
  private readonly accuracy = new Histogram({
    ...this.named('runtime_to_estimate_ratio', 'Measured runtime over the estimated median.'),
    buckets: RATIOS,
  });
  private readonly subscription: Subscription;

  constructor(controller: Controller, streams: EventStreams, site?: SiteController) {
    for (const status of JOB_STATUSES.filter(hasEnded)) this.ended.inc({ status }, 0);
    this.subscription = controller.events$.subscribe((event) => this.observeEvent(event));
    new Gauge({
      ...this.named('jobs', 'Jobs that have not ended.'),
      labelNames: ['status'],
      async collect() {
        const { byStatus } = await controller.totals({ live: true });
        for (const status of JOB_STATUSES.filter((any) => !hasEnded(any))) this.set({ status }, byStatus[status]);
      },
    });
    new Counter({
      ...this.named('event_streams_dropped_total', 'Readers disconnected for being slow.'),
      collect() {
        this.reset();
        this.inc(streams.dropped);
      },
    });
    this.gauge('event_streams', 'Open event streams.', () => streams.size);
    this.gauge('resident_memory_bytes', 'Of the whole process.', () => process.memoryUsage.rss());
    this.gauge('heap_used_bytes', 'Of the whole process.', () => process.memoryUsage().heapUsed);
    if (!site) return;
    this.gauge('site_hosts_in_use', 'Hosts that hold a VM.', async () => (await site.show()).hostsInUse);
    this.gauge('site_hosts_overloaded', 'Hosts short of CPU.', async () => (await site.show()).overloadedHosts);
    this.gauge('site_watts', "By the hosts' power curves.", async () => (await site.show()).watts);
  }

  observeRequest(route: string, status: number, seconds: number): void {
    this.requests.observe({ route, status }, seconds);
  }

  close(): void {
    this.subscription.unsubscribe();
  }

  private observeEvent(event: Event): void {
    if (event.type === 'submitted') this.submitted.inc();
    else if (event.type === 'ended') this.ended.inc({ status: event.job.status });
    else if (event.type === 'trouble') this.troubles.inc();
    else if (event.type === 'learnt' && event.run.status === 'succeeded' && event.run.estimate?.runtimeS.p50) {
      this.accuracy.observe(event.run.runtimeS / event.run.estimate.runtimeS.p50);
    }
  }

  private gauge(name: string, help: string, read: () => number | Promise<number>): void {
    new Gauge({
      ...this.named(name, help),
      async collect() {
        // One failing source must not fail the whole scrape.
        this.set(await Promise.resolve(read()).catch(() => NaN));
      },
    });
  }

  private named(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `mapek_${name}`, help, registers: [this.registry] };
  }
}
