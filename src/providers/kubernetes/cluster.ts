/** A client for the API server, limited to one namespace. Errors are translated here. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import {
  ApiException,
  type Configuration,
  CoreV1Api,
  CustomObjectsApi,
  createConfiguration,
  KubeConfig,
  NetworkingV1Api,
  ServerConfiguration,
} from '@kubernetes/client-node';
import { delay, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError, codeOf, messageOf } from '../../protocol/errors.js';

/** A request that takes longer fails as `provider-unavailable`. */
export const REQUEST_MS_MAX = 15 * SECOND_MS;

const LOOK_MS = { first: 50, growth: 1.2, longest: SECOND_MS };

export interface ClusterAddress {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
}

export interface Api {
  config: KubeConfig;
  namespace: string;
  core: CoreV1Api;
  networking: NetworkingV1Api;
  custom: CustomObjectsApi;
}

export class Cluster {
  readonly #address: ClusterAddress;
  #api?: Api;

  constructor(address: ClusterAddress) {
    this.#address = address;
  }

  async request<T>(doing: string, work: (api: Api) => Promise<T>): Promise<T> {
    try {
      this.#api ??= open(this.#address);
      return await within(REQUEST_MS_MAX, work(this.#api), () => Promise.reject(new Error('It does not answer.')));
    } catch (error) {
      // The kubeconfig may have newer credentials by now, so the next request loads it again.
      if (statusOf(error) === 401) this.#api = undefined;
      throw error instanceof ComputerError ? error : translate(doing, error);
    }
  }
}

/** Calls `look` at growing intervals until it returns a value. `look` must throw once it has waited long enough. */
export async function poll<T>(look: (waitedMs: number) => Promise<T | undefined>): Promise<T> {
  const startedAt = Date.now();
  for (let pauseMs = LOOK_MS.first; ; pauseMs = Math.min(pauseMs * LOOK_MS.growth, LOOK_MS.longest)) {
    const found = await look(Date.now() - startedAt);
    if (found !== undefined) return found;
    await delay(pauseMs);
  }
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof ApiException ? error.code : undefined;
}

export function ignoringStatus(status: number): (error: unknown) => undefined {
  return (error) => {
    if (statusOf(error) !== status) throw error;
  };
}

/** The library's default loading is avoided, since its last fallback is an unauthenticated server on localhost. */
function open({ kubeconfig, context, namespace }: ClusterAddress): Api {
  const config = new KubeConfig();
  try {
    if (kubeconfig) config.loadFromFile(kubeconfig);
    else if (process.env.KUBECONFIG) config.loadFromDefault();
    else if (process.env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
    else config.loadFromFile(join(homedir(), '.kube/config'));
    if (context) config.setCurrentContext(context);
    const found = config.getContextObject(config.getCurrentContext());
    if (!found) throw new Error(`It has no context ${JSON.stringify(config.getCurrentContext() ?? '')}.`);
    const options = clientOptions(config);
    const [core, networking] = [new CoreV1Api(options), new NetworkingV1Api(options)];
    const custom = new CustomObjectsApi(options);
    return { config, core, networking, custom, namespace: namespace ?? (found.namespace || 'default') };
  } catch (cause) {
    // A parser's message quotes the lines around the error, which may hold a key. So only its first line is kept.
    throw new ComputerError(
      'provider-unavailable',
      `The kubeconfig cannot be used: ${messageOf(cause).split('\n')[0]}`,
      {
        hint: "Correct the provider's `kubeconfig` and `context`.",
      },
    );
  }
}

/** The library's default options have no timeout, so every request that is never answered would keep a socket open. */
function clientOptions(config: KubeConfig): Configuration {
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error('Its context names no cluster.');
  return createConfiguration({
    baseServer: new ServerConfiguration(cluster.server, {}),
    authMethods: { default: config },
    promiseMiddleware: [
      {
        async pre(request) {
          request.setSignal(AbortSignal.timeout(REQUEST_MS_MAX + SECOND_MS));
          return request;
        },
        post: async (response) => response,
      },
    ],
  });
}

function translate(doing: string, cause: unknown): ComputerError {
  if (!(cause instanceof ApiException)) {
    const message = `The cluster cannot be reached while ${doing}: ${codeOf(cause) ?? messageOf(cause)}`;
    return new ComputerError('provider-unavailable', message, { cause });
  }
  const words = wordsOf(cause.body) || `status ${cause.code}`;
  const mayPass = [401, 403, 429].includes(cause.code) || cause.code >= 500;
  return new ComputerError(
    mayPass ? 'provider-unavailable' : 'provider-failure',
    `The cluster refused ${doing}: ${words}`,
    { hint: hintFor(words) },
  );
}

function hintFor(words: string): string | undefined {
  if (words.includes('"system:anonymous"')) return 'The kubeconfig gave no credentials. Its `tokenFile` is not read.';
  return / cannot \w+ resource /.test(words) ? 'Give the daemon the Role in kubernetes/rbac.yaml.' : undefined;
}

/** The body is a Status, as text or parsed, unless a proxy has answered. */
function wordsOf(body: unknown): string {
  try {
    return String((typeof body === 'string' ? JSON.parse(body) : body).message ?? '');
  } catch {
    return String(body ?? '').slice(0, 500);
  }
}
