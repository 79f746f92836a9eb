import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import type { Observable } from 'rxjs';
import type { Event, SiteLoopEvent } from '../../core/index.js';
import { HttpError } from './errors.js';
import { streamed } from './download.js';
import { toEventView } from './views.js';

/** A reader with a larger backlog is disconnected. */
const MAX_BACKLOG_BYTES = 4 * 2 ** 20;
/** Proxies close a connection that is silent for long. */
const HEARTBEAT_MS = 15_000;
const CLOSE_TIMEOUT_MS = 500;

const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store, no-transform',
  'x-accel-buffering': 'no',
  'transfer-encoding': 'chunked',
  // A keep-alive connection would delay the server's shutdown after the stream has ended.
  connection: 'close',
};

/** The open streams of server-sent events. The sender never waits for a reader. */
export class EventStreams {
  /** How many readers were disconnected for being slow. */
  dropped = 0;
  private readonly streams = new Set<{ owner: string; end: () => void }>();
  /** All readers share one encoding of an event. */
  private readonly frames = new WeakMap<object, Buffer>();

  constructor(private readonly maxPerOwner: number) {}

  get size(): number {
    return this.streams.size;
  }

  /** `events$` is buffered, while `stored` is read with backpressure. If `stored` fails, the stream ends. */
  open(
    events$: Observable<Event | SiteLoopEvent>,
    owner: string,
    outgoing: ServerResponse,
    stored?: (signal: AbortSignal) => AsyncIterable<string>,
  ): Response {
    if ([...this.streams].filter((stream) => stream.owner === owner).length >= this.maxPerOwner) {
      const message = `too many event streams: the limit is ${this.maxPerOwner} at once`;
      throw new HttpError(429, message, { 'retry-after': '5' });
    }
    const source = new Readable({ read: () => resume() });
    const stopped = new AbortController();
    let resume = (): void => {};
    const send = (frame: Buffer | string): void => {
      if (source.readableLength <= MAX_BACKLOG_BYTES) return void source.push(frame);
      this.dropped++;
      stop();
      outgoing.destroy();
    };
    const stop = (): void => {
      stopped.abort();
      resume();
      clearInterval(heartbeat);
      subscription.unsubscribe();
      this.streams.delete(stream);
    };
    const end = (): void => {
      stop();
      source.push(null);
      setTimeout(() => outgoing.writableFinished || outgoing.destroy(), CLOSE_TIMEOUT_MS).unref();
    };
    const stream = { owner, end };
    const heartbeat = setInterval(() => send(':\n\n'), HEARTBEAT_MS).unref();
    const subscription = events$.subscribe({
      next: (event) => send(this.encode(event)),
      complete: () => queueMicrotask(end),
    });
    this.streams.add(stream);
    source.once('close', stop);
    send('retry: 1000\n\n');
    const pump = async (): Promise<void> => {
      for await (const frames of stored?.(stopped.signal) ?? []) {
        if (stopped.signal.aborted) return;
        if (frames && !source.push(frames)) await new Promise<void>((resolve) => (resume = resolve));
      }
    };
    pump().catch(() => stopped.signal.aborted || end());
    return streamed(source, outgoing, HEADERS);
  }

  close(): void {
    for (const { end } of this.streams) end();
  }

  private encode(event: Event | SiteLoopEvent): Buffer {
    if (!this.frames.has(event)) this.frames.set(event, Buffer.from(`data: ${JSON.stringify(toEventView(event))}\n\n`));
    return this.frames.get(event)!;
  }
}
