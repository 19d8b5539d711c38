/**
 * The `PATH` of a User's commands. A shell that reads the profile can take a second to start, so one is run only when a
 * file of the profile has changed.
 */
import { spawn } from 'node:child_process';
import { readFileSync, rmSync, statSync } from 'node:fs';
import { Mutex } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { HOME, RUN_DIRECTORY } from '../../wire/guest.js';
import { signalAll } from './tree.js';

/** The guest's own commands, such as `xdg-open`. They come before all others. */
export const GUEST_BIN = `${RUN_DIRECTORY}/bin`;

const LOCAL_BIN = `${HOME}/.local/bin`;
const REPORT = `${RUN_DIRECTORY}/profile`;

/** A profile that takes longer adds nothing. */
const PROFILE_MS_MAX = 5 * SECOND_MS;

const PROFILE = [
  ...['/etc/profile', '/etc/profile.d', '/etc/bash.bashrc'],
  ...['.bash_profile', '.bash_login', '.profile', '.bashrc', '.bash_aliases', 'bin'].map((name) => `${HOME}/${name}`),
];

/** What Debian's `/etc/profile` sets. A profile's own entries lie before or after these. */
const SYSTEM_ENTRY = /^(\/usr(\/local)?)?\/(s?bin|games)$/;

function changedAtOf(path: string): number | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })?.ctimeMs;
  } catch {
    return undefined;
  }
}

const stampOf = (paths: string[]) => paths.map(changedAtOf).join();

export class UserPath {
  readonly #mutex = new Mutex();
  #watched = PROFILE;
  #stamp?: string;
  #path = pathWith([]);

  async current(): Promise<string> {
    if (!this.#isFresh()) await this.#mutex.run(async () => this.#isFresh() || this.#refresh());
    return this.#path;
  }

  #isFresh(): boolean {
    return stampOf(this.#watched) === this.#stamp;
  }

  async #refresh(): Promise<void> {
    const stamp = stampOf(PROFILE);
    const variables = await readProfile();
    // A version manager names its directory in a variable, and what it adds to `PATH` depends on what is in there.
    const named = [...variables].flatMap(([name, value]) =>
      value.startsWith(`${HOME}/`) && name !== 'PATH' && !(name in process.env) ? value : [],
    );
    this.#path = pathWith(variables.get('PATH')?.split(':') ?? []);
    this.#watched = [...PROFILE, ...named];
    this.#stamp = named.length > 0 ? `${stamp},${stampOf(named)}` : stamp;
  }
}

/** The image's own order is kept, since `/etc/profile` would drop what a custom image has added. */
function pathWith(entries: string[]): string {
  const system = entries.findIndex((entry) => SYSTEM_ENTRY.test(entry));
  const [before, after] = system < 0 ? [entries, []] : [entries.slice(0, system), entries.slice(system)];
  const image = process.env.PATH?.split(':') ?? [];
  return [...new Set([GUEST_BIN, ...before, LOCAL_BIN, ...image, ...after])].filter(Boolean).join(':');
}

/** The shell is interactive, since installers append to the part of `.bashrc` that only such a shell reads. */
async function readProfile(): Promise<Map<string, string>> {
  const args = ['-lic', `/usr/bin/env -0 >|${REPORT}`];
  try {
    rmSync(REPORT, { force: true });
    const shell = spawn('/bin/bash', args, { cwd: HOME, stdio: 'ignore', detached: true });
    const timer = setTimeout(() => signalAll(shell.pid ? [-shell.pid] : [], 'SIGKILL'), PROFILE_MS_MAX);
    await new Promise((resolve) => shell.on('exit', resolve).on('error', resolve));
    clearTimeout(timer);
    const lines = readFileSync(REPORT, 'utf8').split('\0');
    return new Map(lines.map((line) => [line.slice(0, line.indexOf('=')), line.slice(line.indexOf('=') + 1)]));
  } catch {
    return new Map();
  }
}
