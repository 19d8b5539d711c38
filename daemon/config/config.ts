import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { z } from 'zod';
import { ComputerError } from '../../src/protocol/errors.js';
import { check } from '../../src/protocol/validation.js';
import { contextEngine } from '../../src/providers/docker/client-config.js';
import { ENGINE_HOST, type EngineAddress } from '../../src/providers/docker/endpoint.js';
import { readConfigFile } from './file.js';
import { configSchema } from './schema.js';

/** The keys that can also be set by a flag and by a variable. */
const OVERRIDES = {
  stateDir: { flag: '--state-dir', variable: 'COMPUTERD_STATE_DIR' },
  listen: { flag: '--listen', variable: 'COMPUTERD_LISTEN' },
  publicUrl: { flag: '--public-url', variable: 'COMPUTERD_PUBLIC_URL' },
  logLevel: { flag: '--log-level', variable: 'COMPUTERD_LOG_LEVEL' },
};

export type Flags = Partial<Record<keyof typeof OVERRIDES | 'config', string>>;

type Checked = z.output<typeof configSchema>;

export type Config = Omit<Checked, 'store'> & {
  stateDir: string;
  store: { type: 'disk'; path: string } | Extract<Checked['store'], { type: 's3' }>;
  defaultProvider: string;
};

/** Flags override variables, which override the file. Paths in the file are relative to it. */
export function loadConfig(flags: Flags, env: NodeJS.ProcessEnv = process.env): Config {
  const file = flags.config ?? (env.COMPUTERD_CONFIG || undefined);
  const given: Record<string, unknown> = file === undefined ? {} : { ...readConfigFile(file) };
  const sources = new Map<string, string>();
  for (const [key, { flag, variable }] of Object.entries(OVERRIDES)) {
    const fromFlag = flags[key as keyof Flags];
    const value = fromFlag ?? (env[variable] || undefined);
    if (value === undefined) continue;
    given[key] = value;
    sources.set(key, fromFlag === undefined ? variable : flag);
  }

  const checked = check(configSchema, given);
  if (checked.problems) {
    const lines = checked.problems.map((line) => `${line} (from ${sources.get(line.split(':')[0] ?? '') ?? file})`);
    throw new ComputerError('invalid-request', ['The configuration is not valid.', ...lines].join('\n  '));
  }

  const { store, ...config } = checked.value;
  const inFile = (path: string) => resolve(dirname(file ?? '.'), expandHome(path));
  const named = config.stateDir ?? join(env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'computerd');
  const stateDir = sources.has('stateDir') ? resolve(expandHome(named)) : inFile(named);
  return {
    ...config,
    stateDir,
    tls: config.tls && { cert: inFile(config.tls.cert), key: inFile(config.tls.key) },
    store:
      store.type === 's3' ? store : { type: 'disk', path: store.path ? inFile(store.path) : join(stateDir, 'store') },
    providers: config.providers.map((provider) =>
      provider.type === 'kubernetes'
        ? { ...provider, kubeconfig: provider.kubeconfig && inFile(provider.kubeconfig) }
        : {
            ...provider,
            certPath: provider.certPath && inFile(provider.certPath),
            ...(provider.host ? {} : engineFromEnvironment(env)),
          },
    ),
    defaultProvider: config.defaultProvider ?? config.providers[0]?.id ?? '',
  };
}

function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

function engineFromEnvironment(env: NodeJS.ProcessEnv): EngineAddress {
  const { DOCKER_HOST, DOCKER_CERT_PATH, DOCKER_TLS_VERIFY } = env;
  if (!DOCKER_HOST) {
    const engine = contextEngine(env);
    if (!engine || ENGINE_HOST.test(engine.host)) return engine ?? {};
    throw new ComputerError(
      'invalid-request',
      `Docker's current context has the address ${engine.host}, which computerd cannot use.`,
      {
        hint: "Set the provider's `host`.",
      },
    );
  }
  const host = DOCKER_HOST.includes('://') ? DOCKER_HOST : `tcp://${DOCKER_HOST}`;
  if (!ENGINE_HOST.test(host)) {
    throw new ComputerError('invalid-request', 'DOCKER_HOST: write unix:///PATH, tcp://HOST:PORT or ssh://USER@HOST');
  }
  const certPath = DOCKER_CERT_PATH || (DOCKER_TLS_VERIFY ? join(homedir(), '.docker') : undefined);
  return certPath ? { host, certPath } : { host };
}
