import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { decodeText } from '../../src/base/text.js';
import { type Client, ComputerError, createClient } from '../../src/client/index.js';
import { type Flags, loadConfig } from '../config/config.js';
import { SERVICE_CONFIG, SERVICE_STATE_DIRECTORY, STATE_FILES } from '../config/state-directory.js';

export interface ClientFlags extends Flags {
  url?: string;
  json?: boolean;
}

export function withConfigFlags(command: Command): Command {
  return command
    .option('--config <file>', 'the configuration file [COMPUTERD_CONFIG]')
    .option('--state-dir <dir>', "the daemon's state, ~/.local/state/computerd by default [COMPUTERD_STATE_DIR]");
}

/** Adds a command that calls a running daemon. */
export function clientCommand(program: Command, name: string): Command {
  return withConfigFlags(program.command(name))
    .option('--url <url>', 'the daemon, by default the local one [COMPUTERD_URL]')
    .option('--json', 'print the result, or the error, as JSON');
}

/** The address and the admin token of the daemon that last used a state directory. */
export function localDaemon(directory: string): { url: string; token: string } | undefined {
  const read = (name: string) => decodeText(readFileSync(join(directory, name))).trim();
  try {
    return { url: read(STATE_FILES.url), token: read(STATE_FILES.adminToken) };
  } catch {
    return undefined;
  }
}

function isLoopback(url: string): boolean {
  return /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$)/.test(url);
}

export async function withClient<T>(flags: ClientFlags, use: (client: Client) => Promise<T>): Promise<T> {
  const stateDir = stateDirOf(flags);
  const local = localDaemon(stateDir) ?? (flags.stateDir ? undefined : localDaemon(SERVICE_STATE_DIRECTORY));
  const url = flags.url ?? (process.env.COMPUTERD_URL || local?.url);
  // The local admin token never leaves the machine.
  const token =
    process.env.COMPUTERD_TOKEN || (url && (url === local?.url || isLoopback(url)) ? local?.token : undefined);
  if (!token) {
    const why = local ? `${url} is not the local daemon` : `no daemon's admin token can be read in ${stateDir}`;
    throw new ComputerError('unauthorized', `There is no token to use: ${why}.`, {
      hint: 'Start a daemon with `computerd serve`, name its --state-dir, or set COMPUTERD_TOKEN.',
    });
  }
  const client = createClient({ url, token });
  return use(client).finally(() => client.close());
}

/**
 * Points the flags at the installed service's configuration and state. They stay unchanged if the caller named a
 * configuration or another state directory, or has a daemon of their own.
 */
export function withServiceDefault<Given extends Flags>(flags: Given): Given {
  if (flags.config || process.env.COMPUTERD_CONFIG || !existsSync(SERVICE_CONFIG)) return flags;
  const stateDir = stateDirOf(flags);
  const isAnothers = flags.stateDir || process.env.COMPUTERD_STATE_DIR || localDaemon(stateDir);
  if (isAnothers && stateDir !== SERVICE_STATE_DIRECTORY) return flags;
  return { ...flags, config: SERVICE_CONFIG, stateDir: SERVICE_STATE_DIRECTORY };
}

/** A client needs no engine, so a fault in Docker's own settings must not stop it. */
function stateDirOf(flags: Flags): string {
  return loadConfig(flags, { ...process.env, DOCKER_CONTEXT: 'default' }).stateDir;
}
