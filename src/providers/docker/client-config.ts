/** What Docker's own client keeps in `~/.docker`: its contexts, and its logins to registries. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type Docker from 'dockerode';
import * as z from 'zod';
import { decodeText } from '../../base/text.js';
import { MINUTE_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { EngineAddress } from './endpoint.js';

const HUB = { host: 'docker.io', server: 'https://index.docker.io/v1/' };

/** A credential helper returns this as the user name when its secret is an identity token. */
const TOKEN_USER = '<token>';

const clientConfig = z
  .object({
    currentContext: z.string(),
    auths: z.record(z.string(), z.object({ auth: z.string(), identitytoken: z.string() }).partial()).nullable(),
    credsStore: z.string(),
    credHelpers: z.record(z.string(), z.string()),
  })
  .partial();
const contextMeta = z.object({ Endpoints: z.object({ docker: z.object({ Host: z.string() }) }) });
const helperAnswer = z.object({ Username: z.string(), Secret: z.string() });

const directoryOf = (env: NodeJS.ProcessEnv) => env.DOCKER_CONFIG || join(homedir(), '.docker');

function read<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema> | undefined {
  if (!existsSync(path)) return undefined;
  try {
    return schema.parse(JSON.parse(decodeText(readFileSync(path)).trim() || '{}'));
  } catch {
    // The parser's own message could quote a password.
    throw new ComputerError('invalid-request', `${path} cannot be read, or is not as Docker writes it.`, {
      hint: 'Mend it, or point DOCKER_CONFIG at another directory.',
    });
  }
}

const configOf = (env: NodeJS.ProcessEnv) => read(join(directoryOf(env), 'config.json'), clientConfig) ?? {};

/** Undefined under the default context. */
export function contextEngine(env: NodeJS.ProcessEnv): (EngineAddress & { host: string }) | undefined {
  const name = env.DOCKER_CONTEXT || configOf(env).currentContext;
  if (!name || name === 'default') return undefined;
  const folder = (kind: string) =>
    join(directoryOf(env), 'contexts', kind, createHash('sha256').update(name).digest('hex'));
  const meta = read(join(folder('meta'), 'meta.json'), contextMeta);
  if (!meta)
    throw new ComputerError('invalid-request', `Docker has no context ${JSON.stringify(name)}.`, {
      hint: "Choose one with `docker context use`, or set the provider's `host`.",
    });
  const certPath = join(folder('tls'), 'docker');
  return { host: meta.Endpoints.docker.Host, ...(existsSync(certPath) && { certPath }) };
}

/** The login for the image's registry, if there is one. */
export async function loginFor(image: string, env = process.env): Promise<Docker.AuthConfig | undefined> {
  const [, named] = /^(localhost|[^/]*[.:][^/]*)\//.exec(image) ?? [];
  const hostOf = (server: string) => server.replace(/^https?:\/\/|\/.*$/g, '').replace(/^index\.(?=docker\.io$)/, '');
  const host = hostOf(named ?? HUB.host);
  const serveraddress = host === HUB.host ? HUB.server : host;
  const { auths, credsStore, credHelpers } = configOf(env);
  const entryIn = <T>(entries?: Record<string, T> | null) =>
    Object.entries(entries ?? {}).find(([server]) => hostOf(server) === host)?.[1];

  const helper = entryIn(credHelpers) ?? credsStore;
  if (helper) {
    const { Username: username, Secret: secret } = (await askHelper(helper, serveraddress, env)) ?? {};
    if (!secret) return undefined;
    return username === TOKEN_USER
      ? { serveraddress, identitytoken: secret }
      : { serveraddress, username, password: secret };
  }
  const { auth = '', identitytoken } = entryIn(auths) ?? {};
  const [, username, password] = /^([^:]*):(.*)$/s.exec(Buffer.from(auth, 'base64').toString()) ?? [];
  return username || identitytoken ? { serveraddress, username, password, identitytoken } : undefined;
}

/**
 * A helper fails if it has no login for the registry, and that failure is ignored. A public image needs no login, and
 * for a private image the engine reports the error.
 */
async function askHelper(name: string, server: string, env: NodeJS.ProcessEnv) {
  const asking = promisify(execFile)(`docker-credential-${name}`, ['get'], { env, timeout: MINUTE_MS });
  asking.child.stdin?.on('error', () => {}).end(server);
  return asking.then(({ stdout }) => helperAnswer.parse(JSON.parse(stdout))).catch(() => undefined);
}
