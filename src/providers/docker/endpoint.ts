import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type Docker from 'dockerode';
import { SshAgent } from './ssh-agent.js';

/** Where `computerd setup` runs an engine of its own, on a machine where nothing else starts one. */
export const PRIVATE_ENGINE_HOST = 'unix:///run/computerd-engine/docker.sock';

export const ENGINE_HOST = /^(unix:\/\/\/.+|(tcp|ssh):\/\/[^/]+\/?)$/;

export interface EngineAddress {
  /** By default the first of the usual sockets that answers. */
  host?: string;
  /** A directory with `ca.pem`, `cert.pem` and `key.pem`, for TLS. */
  certPath?: string;
}

export function hostsToTry({ host }: EngineAddress): string[] {
  if (host) return [host];
  const { XDG_RUNTIME_DIR } = process.env;
  const rootless = XDG_RUNTIME_DIR ? [`unix://${XDG_RUNTIME_DIR}/docker.sock`] : [];
  return [
    'unix:///var/run/docker.sock',
    ...rootless,
    `unix://${homedir()}/.docker/run/docker.sock`,
    PRIVATE_ENGINE_HOST,
  ];
}

/** Every key is set, since dockerode fills absent keys from `DOCKER_HOST`, which may name another engine. */
export function connectionOptions(
  host: string,
  certPath: string | undefined,
): Docker.DockerOptions & { agent?: SshAgent } {
  const none = {
    host: undefined,
    port: undefined,
    username: undefined,
    ca: undefined,
    cert: undefined,
    key: undefined,
  };
  if (host.startsWith('unix://')) return { ...none, protocol: 'http', socketPath: host.slice('unix://'.length) };
  const url = new URL(host);
  if (url.protocol === 'ssh:') return { ...none, protocol: 'http', host: 'engine', port: 80, agent: new SshAgent(url) };
  if (!certPath) return { ...none, protocol: 'http', host: url.hostname, port: url.port || 2375 };
  const [ca, cert, key] = ['ca', 'cert', 'key'].map((name) => readFileSync(join(certPath, `${name}.pem`)));
  return { ...none, protocol: 'https', host: url.hostname, port: url.port || 2376, ca, cert, key };
}
