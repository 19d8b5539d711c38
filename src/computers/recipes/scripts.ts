/** The daemon's own Bash scripts on a Computer. A caller's text reaches them only as arguments, variables and input. */

import { ByteSink } from '../../base/byte-sink.js';
import { ComputerError } from '../../protocol/errors.js';
import { PAYLOAD_BYTES_MAX, SETUP_MS_MAX } from '../../protocol/limits.js';
import { DAEMON_FENCE_TOKEN } from '../../wire/control.js';
import { WORKSPACE } from '../../wire/guest.js';
import { type GuestLink, unintelligible } from '../link/guest-link.js';
import { withGitSettings } from './git.js';

const COMPLAINT_BYTES_MAX = 2000;

/** The exit code with which a script reports a `conflict`: the files are not in the state that its caller needs. */
const CONFLICT = 73;

const PRELUDE = `set -euo pipefail; shopt -s inherit_errexit nullglob
  conflict() { echo "$*" >&2; exit ${CONFLICT}; }\n`;

export interface ScriptOptions {
  args?: string[];
  cwd?: string;
  env?: Record<string, string>;
  stdin?: Uint8Array;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface Ended {
  exitCode: number;
  timedOut: boolean;
  stdout: Buffer;
  stderr: Buffer;
}

export function tailOf(output: Buffer, bytesMax = COMPLAINT_BYTES_MAX): string {
  return output.subarray(-bytesMax).toString().trim();
}

async function bash(
  link: GuestLink,
  script: string,
  options: ScriptOptions & { skipsProfile?: boolean },
): Promise<Ended> {
  const { args = [], cwd, env = {}, stdin, timeoutMs = SETUP_MS_MAX, signal, skipsProfile } = options;
  const output = { stdout: new ByteSink(), stderr: new ByteSink() };
  const argv = ['/bin/bash', '-c', script, 'bash', ...args];
  const { exitCode, timedOut } = await link.call(
    'exec',
    {
      fenceToken: DAEMON_FENCE_TOKEN,
      argv,
      directory: WORKSPACE,
      cwd,
      env,
      skipsProfile,
      stdin,
      timeoutMs,
      maxOutputBytes: PAYLOAD_BYTES_MAX,
    },
    {
      signal,
      onItem({ stream, bytes }) {
        if (output[stream].length + bytes.length > PAYLOAD_BYTES_MAX) throw unintelligible('exec');
        output[stream].append(bytes);
      },
    },
  );
  return { exitCode, timedOut, stdout: Buffer.from(output.stdout.take()), stderr: Buffer.from(output.stderr.take()) };
}

/** Runs a User's script as `exec.run` would, with both of its outputs in `stdout`. */
export function runUsersScript(link: GuestLink, script: string, options: Omit<ScriptOptions, 'args'>): Promise<Ended> {
  return bash(link, 'exec /bin/bash -e -o pipefail -c -- "$1" 2>&1', { ...options, args: [script] });
}

/**
 * Resolves to the script's stdout. `failure` begins the message of any error. Git's prompts and hooks are turned off.
 */
export async function runScript(
  link: GuestLink,
  failure: string,
  script: string,
  options: ScriptOptions = {},
): Promise<string> {
  const quiet: [string, string][] = [
    ['core.hooksPath', '/dev/null'],
    ['core.fsmonitor', 'false'],
    ['maintenance.auto', 'false'],
  ];
  const env = withGitSettings({ ...options.env, GIT_TERMINAL_PROMPT: '0', GIT_LITERAL_PATHSPECS: '1' }, quiet);
  const { exitCode, timedOut, stdout, stderr } = await bash(link, PRELUDE + script, {
    ...options,
    env,
    skipsProfile: true,
  });
  if (exitCode === 0 && !timedOut) return stdout.toString();
  throw new ComputerError(
    exitCode === CONFLICT ? 'conflict' : 'provider-failure',
    `${failure}: ${timedOut ? 'it took too long.' : tailOf(stderr)}`,
  );
}
