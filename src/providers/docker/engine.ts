import Docker from 'dockerode';
import { within } from '../../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { ComputerError, codeOf, messageOf } from '../../protocol/errors.js';
import { connectionOptions, type EngineAddress, hostsToTry } from './endpoint.js';

/** Minor versions of Engine API 1. Every request must mean the same in all versions from the oldest on. */
const API_OLDEST = 41;
const API_PREFERRED = 44;

const GREETING_MS_MAX = 3 * SECOND_MS;
const SSH_GREETING_MS_MAX = 15 * SECOND_MS;
const REQUEST_MS_MAX = 2 * MINUTE_MS;

export interface Connection {
  docker: Docker;
  host: string;
  version: string;
  /** Where the engine keeps its volumes, on its own host. */
  dataDirectory: string;
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof Error && 'statusCode' in error ? Number(error.statusCode) : undefined;
}

/** For `.catch`: turns the named HTTP statuses into `undefined`. */
export function ignoringStatus(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!statuses.includes(statusOf(error) ?? 0)) throw error;
  };
}

/** One Docker engine: finds it, agrees on an API version, and translates its errors. */
export class Engine {
  readonly #address: EngineAddress;
  #connection?: Promise<Connection>;

  constructor(address: EngineAddress) {
    this.#address = address;
  }

  connect(): Promise<Connection> {
    this.#connection ??= this.#find().catch((error: unknown) => {
      this.forget();
      throw error;
    });
    return this.#connection;
  }

  /** Drops the connection, since an engine that was unreachable may come back as another version. */
  forget(): void {
    this.#connection = undefined;
  }

  /** `doing` completes "The engine failed while …". */
  async request<T>(doing: string, work: (docker: Docker) => Promise<T>, timeoutMs = REQUEST_MS_MAX): Promise<T> {
    const { docker, host } = await this.connect();
    try {
      return await within(timeoutMs, work(docker), () => {
        throw new Error(`no answer in ${timeoutMs / SECOND_MS} s while ${doing}`);
      });
    } catch (cause) {
      if (cause instanceof ComputerError) throw cause;
      if (statusOf(cause)) {
        throw new ComputerError('provider-failure', `The engine failed while ${doing}: ${messageOf(cause).trim()}`, {
          cause,
        });
      }
      this.forget();
      throw unreachable(host, cause);
    }
  }

  async #find(): Promise<Connection> {
    const failures: { host: string; cause: unknown }[] = [];
    for (const host of hostsToTry(this.#address)) {
      try {
        return await greet(host, this.#address.certPath);
      } catch (cause) {
        if (cause instanceof ComputerError) throw cause;
        failures.push({ host, cause });
      }
    }
    const telling = failures.find(({ cause }) => codeOf(cause) !== 'ENOENT') ?? failures[0];
    throw unreachable(telling?.host, telling?.cause);
  }
}

async function greet(host: string, certPath: string | undefined): Promise<Connection> {
  const options = connectionOptions(host, certPath);
  const { agent } = options;
  const greeter = new Docker({ ...options, timeout: agent ? SSH_GREETING_MS_MAX : GREETING_MS_MAX });
  const { ApiVersion, MinAPIVersion, Version, Components } = await greeter.version().catch(async (cause: unknown) => {
    const complaint = agent && (await within(GREETING_MS_MAX, agent.complaint, () => ''));
    throw complaint ? sshFailure(host, complaint) : cause;
  });
  if (Components?.some(({ Name }) => Name.startsWith('Podman')))
    throw unsupported(
      `The engine at ${host} is Podman, which computerd does not run on.`,
      'Install Docker Engine beside it',
    );
  const minor = (version = '1.0') => Number(version.split('.')[1]);
  if (!(minor(ApiVersion) >= API_OLDEST)) {
    throw new ComputerError('provider-unavailable', `The engine at ${host} is too old: its API is ${ApiVersion}.`, {
      hint: 'Install Docker Engine 20.10 or later.',
    });
  }
  const agreed = Math.max(minor(MinAPIVersion), Math.min(minor(ApiVersion), API_PREFERRED));
  const docker = new Docker({ ...options, version: `v1.${agreed}` });
  const { DockerRootDir, SecurityOptions } = await within(REQUEST_MS_MAX, docker.info(), () =>
    Promise.reject(new Error('no answer')),
  );
  if (String(DockerRootDir).startsWith('/var/snap/') && String(SecurityOptions).includes('apparmor'))
    throw unsupported(
      `The engine at ${host} is the Docker snap, under which AppArmor lets no container start with no-new-privileges.`,
      'Run `sudo snap remove docker`, which deletes its containers and images, and `sudo apt-get install docker.io`. Or install another engine',
    );
  return { docker, host, version: Version, dataDirectory: String(DockerRootDir) };
}

function unsupported(message: string, mend: string): ComputerError {
  const hint = `${mend}, and name its socket in DOCKER_HOST or the provider's \`host\`.`;
  return new ComputerError('provider-unavailable', message, { reason: 'engine_unsupported', retryable: false, hint });
}

function sshFailure(host: string, complaint: string): ComputerError {
  return new ComputerError('provider-unavailable', `No Docker engine answers at ${host}: ${complaint}`, {
    reason: 'ssh_failed',
    hint: "As the daemon's user, make `ssh HOST docker version` work without a question. That needs the host's key in `known_hosts`, and a key file or an agent.",
  });
}

function unreachable(host: string | undefined, cause: unknown): ComputerError {
  const denied = codeOf(cause) === 'EACCES';
  return new ComputerError(
    'provider-unavailable',
    `No Docker engine answers at ${host} (${codeOf(cause) ?? messageOf(cause)}).`,
    {
      reason: denied ? 'engine_denied' : 'engine_unreachable',
      hint: denied
        ? 'Run `sudo usermod -aG docker "$USER"` and log in again. Access to the engine equals root.'
        : 'Start the engine, or run `computerd setup`.',
      cause,
    },
  );
}
