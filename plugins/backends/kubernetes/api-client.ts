import type * as K8s from '@kubernetes/client-node';
import { didYouMean, errorMessage, InputError } from 'mapek/plugin';
import { accountBackoff, importPeer, ThrottledError } from '../../sdk/cloud/index.js';

const PAGE_SIZE = 500;

export interface ClusterAccess {
  /** The file. Default: `$KUBECONFIG`, `~/.kube/config`, or the service account of the pod that we run in. */
  kubeconfig?: string;
  context?: string;
  /** Default: the context's, or else `default`. */
  namespace?: string;
  /** How long one request may take. Default 30. */
  timeoutS?: number;
}

export interface Apis {
  namespace: string;
  core: K8s.CoreV1Api;
  batch: K8s.BatchV1Api;
  authorization: K8s.AuthorizationV1Api;
  version: K8s.VersionApi;
  exec: K8s.Exec;
}

interface KubernetesList<T> {
  items: T[];
  metadata?: K8s.V1ListMeta;
}

/** The API server answered with an error. */
export class KubernetesError extends Error {
  override readonly name = 'KubernetesError';

  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const isForbidden = (error: unknown): error is KubernetesError =>
  error instanceof KubernetesError && error.status === 403;

/** For `catch`: ignores an error with this status. */
export const ignoreStatus =
  (status: number) =>
  (error: unknown): undefined => {
    if (!(error instanceof KubernetesError && error.status === status)) throw error;
  };

/** The vendor's client, loaded at the first call, with a time limit on each request and errors that hold no credentials. */
export class ApiClient {
  private readonly withBackoff = accountBackoff();
  private connection?: Promise<Apis>;

  constructor(private readonly access: ClusterAccess) {}

  apis(): Promise<Apis> {
    return (this.connection ??= connect(this.access).catch((error: unknown) => {
      this.connection = undefined;
      throw error;
    }));
  }

  async request<T>(call: (apis: Apis) => Promise<T>): Promise<T> {
    const apis = await this.apis();
    return this.withBackoff(() =>
      call(apis).catch((error: unknown) => {
        throw sanitizeError(error);
      }),
    );
  }

  /** The pages are one snapshot. If it expires between two pages, the whole list fails. */
  async list<T>(
    call: (apis: Apis, page: { limit: number; _continue?: string }) => Promise<KubernetesList<T>>,
  ): Promise<T[]> {
    const pages: KubernetesList<T>[] = [];
    const next = (): string | undefined => pages.at(-1)?.metadata?._continue;
    do pages.push(await this.request((apis) => call(apis, { limit: PAGE_SIZE, _continue: next() })));
    while (next());
    return pages.flatMap(({ items }) => items);
  }
}

async function connect({ kubeconfig, context, namespace, timeoutS = 30 }: ClusterAccess): Promise<Apis> {
  const k8s = await importPeer('@kubernetes/client-node@1', () => import('@kubernetes/client-node'));
  const config = new k8s.KubeConfig();
  try {
    if (kubeconfig) config.loadFromFile(kubeconfig);
    else config.loadFromDefault(undefined, true);
  } catch (error) {
    // A YAML error goes on to quote the lines around the fault, tokens and all.
    const { name, mark } = error as Error & { mark?: { line: number } };
    const why = name === 'YAMLException' ? `it is not YAML at line ${(mark?.line ?? 0) + 1}` : errorMessage(error);
    throw new InputError(`the kubeconfig cannot be read: ${why}`);
  }
  // Where it finds no configuration, the client makes one up for whatever listens on this host's port 8080.
  if (config.currentContext === 'loaded-context' && config.getCurrentCluster()?.server === 'http://localhost:8080') {
    throw new InputError('there is no kubeconfig: set KUBECONFIG or the option kubeconfig');
  }
  if (context) config.setCurrentContext(context);
  const server = config.getCurrentCluster()?.server;
  if (!server) {
    const [wanted, known] = [config.currentContext ?? '', config.contexts.map(({ name }) => name)];
    throw new InputError(`the kubeconfig has no cluster for the context "${wanted}"${didYouMean(wanted, known)}`);
  }

  const limit: K8s.Middleware = {
    pre: async (request) => (request.setSignal(AbortSignal.timeout(timeoutS * 1000)), request),
    post: async (response) => response,
  };
  const settings = k8s.createConfiguration({
    baseServer: new k8s.ServerConfiguration(server, {}),
    authMethods: { default: config },
    promiseMiddleware: [limit],
  });
  return {
    namespace: namespace ?? config.getContextObject(config.currentContext)?.namespace ?? 'default',
    core: new k8s.CoreV1Api(settings),
    batch: new k8s.BatchV1Api(settings),
    authorization: new k8s.AuthorizationV1Api(settings),
    version: new k8s.VersionApi(settings),
    exec: new k8s.Exec(config),
  };
}

function sanitizeError(error: unknown): Error {
  const { name, code, body } = error as K8s.ApiException<string | K8s.V1Status | undefined>;
  if (name === 'AbortError') return new Error('Kubernetes gave no answer in time');
  if (typeof code !== 'number') return new Error(`Kubernetes: ${errorMessage(error)}`);
  const message = `Kubernetes: ${code} ${statusMessage(body) ?? ''}`.trim();
  return code === 429 ? new ThrottledError(message) : new KubernetesError(code, message);
}

function statusMessage(body: string | K8s.V1Status | undefined): string | undefined {
  try {
    return (typeof body === 'string' ? (JSON.parse(body) as K8s.V1Status) : body)?.message;
  } catch {
    return undefined;
  }
}
