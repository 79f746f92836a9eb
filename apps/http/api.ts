import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { callable, InputError, problemsIn } from '../../descriptors/index.js';
import type { SiteController } from '../../core/index.js';
import type { Catalogue } from '../catalogue/index.js';
import { createApp } from './app.js';
import { addDashboard } from './dashboard/assets.js';
import { createAuthenticator, type Authenticate } from './authentication.js';
import { JsonReader } from './body.js';
import { ChangeFeed } from './change-feed.js';
import { EventStreams } from './event-streams.js';
import { Metrics } from './metrics.js';
import { createMounts, type Mounts } from './mounting.js';
import { RateLimit } from './rate-limit.js';
import { HistoryReplays } from './history-replays.js';
import { eventRoutes } from './routes/events.js';
import { historyRoutes } from './routes/history.js';
import { jobRoutes } from './routes/jobs.js';
import { planningRoutes } from './routes/planning.js';
import { siteRoutes } from './routes/site.js';
import { usageRoutes } from './routes/usage.js';
import { monitoringRoutes } from './routes/monitoring.js';

export interface ApiOptions<Request = IncomingMessage> {
  /** The operator's token. Without `authenticate`, the default is `MAPEK_TOKEN`, or else a new one. */
  token?: string;
  /** Tokens of single owners, by owner. */
  tokens?: Record<string, string>;
  /** The host's own authentication. It is called for each request that has none of these tokens. */
  authenticate?: Authenticate<Request>;
  /** The data-centre loop, for operators to look at. */
  site?: SiteController;
  /** For each owner. Default 1,000. */
  requestsPerS?: number;
  /** For each owner. Default 50. */
  mostStreams?: number;
  /** For JSON. Default 4 MiB. The catalogue limits uploads. */
  mostBodyBytes?: number;
  /** Called with each error whose cause is hidden from the caller. Default `console.error`. */
  onError?: (error: Error) => void;
}

export interface Api extends Mounts {
  /** The operator's token, if there is one. */
  readonly token: string | undefined;
  /** Ends event streams and long polls, and refuses new requests. It leaves the catalogue and controller open. */
  close(): void;
}

const secret = z.string().regex(/^[!-~]+$/, 'must be printable ASCII with no spaces, and not empty');
const optionsSchema = z.strictObject({
  token: secret.optional(),
  tokens: z.record(z.string().min(1), secret).optional(),
  authenticate: callable().optional(),
  site: z.unknown().optional(),
  requestsPerS: z.number().positive().optional(),
  mostStreams: z.int().min(1).optional(),
  mostBodyBytes: z.int().min(1).optional(),
  onError: callable().optional(),
});

/** The HTTP API and the dashboard for a catalogue. Mount it in a host's server, or give it to `listen`. */
export function createApi<Request = IncomingMessage>(catalogue: Catalogue, options: ApiOptions<Request> = {}): Api {
  const { tokens = {}, site, requestsPerS = 1000, mostStreams = 50, mostBodyBytes = 4 * 2 ** 20 } = options;
  const authenticate = options.authenticate as Authenticate<unknown> | undefined;
  const token =
    options.token ?? (authenticate ? undefined : process.env.MAPEK_TOKEN?.trim() || randomBytes(24).toString('hex'));
  checkOptions({ ...options, token, tokens });

  const { controller } = catalogue;
  const closer = new AbortController();
  const closing = closer.signal;
  setMaxListeners(0, closing);
  const streams = new EventStreams(mostStreams);
  const metrics = new Metrics(controller, streams, site);
  const rate = new RateLimit(requestsPerS);
  const operations = [
    ...planningRoutes(catalogue),
    ...jobRoutes(rate, closing),
    ...historyRoutes(controller.history, new HistoryReplays(controller)),
    ...usageRoutes(catalogue),
    ...siteRoutes(site, streams),
    ...eventRoutes(streams, new ChangeFeed(controller)),
    ...monitoringRoutes(controller.history, metrics),
  ];
  const identify = createAuthenticator({ token, tokens, authenticate });
  const bodies = new JsonReader(mostBodyBytes, rate);
  const { onError = console.error } = options;
  const app = createApp(operations, { catalogue, identify, rate, bodies, metrics, closing, onError });
  addDashboard(app);

  const close = (): void => {
    closer.abort();
    streams.close();
    metrics.close();
  };
  return { ...createMounts(app, close), token, close };
}

function checkOptions(options: Pick<ApiOptions, 'token' | 'tokens'>): void {
  const problems = problemsIn(optionsSchema, options, []);
  if (problems.length) throw new InputError(problems);
  const all = [options.token, ...Object.values(options.tokens!)];
  if (new Set(all).size < all.length) throw new InputError({ path: ['tokens'], message: 'two callers share a token' });
}
