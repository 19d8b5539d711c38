import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { gatewayFlags } from '../gateway/gateway.js';
import { signalAll } from '../processes/tree.js';
import { preferredLanguages } from '../system/region.js';
import { Pipe } from './pipe.js';

export const CHROMIUM = '/usr/bin/chromium';

/** Set for a Chromium that the guest has set up, so that the image's launcher does not call back into the guest. */
export const MANAGED_VARIABLE = 'COMPUTERD_BROWSER';

const BLOCK = 2;
const START_MS_MAX = 45 * SECOND_MS;
const COMPLAINT_CHARACTERS_MAX = 4000;
const NO_SANDBOX = /No usable sandbox|SUID sandbox helper|Failed to move to new namespace|zygote_host_impl_linux/;

/** Hides the bar about unsupported flags. A command that asks the running browser for a window must have it too. */
export const NO_WARNING_BAR = '--test-type';

const FLAGS = [
  '--remote-debugging-pipe',
  // With no startup window, the logins can be set before any page loads. Chromium then also outlives its last window,
  // whose cookies may not have been read yet.
  '--no-startup-window',
  '--start-maximized',
  ...[
    '--no-first-run',
    '--no-default-browser-check',
    '--hide-crash-restore-bubble',
    '--disable-search-engine-choice-screen',
  ],
  // People log in with this browser too, and the debugging pipe would mark it as automated. This removes that mark.
  ...['--disable-blink-features=AutomationControlled', NO_WARNING_BAR],
  ...['--password-store=basic', '--disable-background-networking', '--disable-component-update'],
  // WebGL is drawn by Mesa, in a sandboxed process. With SwiftShader that process would have no sandbox.
  ...['--use-angle=gl', '--ignore-gpu-blocklist', '--gpu-sandbox-failures-fatal=yes'],
  ...['--disable-gpu-compositing', '--disable-gpu-rasterization', '--disable-accelerated-2d-canvas'],
  // With no list, this switches off every bubble that advertises a feature.
  '--propagate-iph-for-testing',
  '--disable-backgrounding-occluded-windows',
  // Playwright loses track of a page that comes back from this cache.
  '--disable-back-forward-cache',
];

/** The sandbox cannot start in a process that has several threads, so Mesa must start none. */
const MESA = { LP_NUM_THREADS: '0', MESA_SHADER_CACHE_DISABLE: 'true' };

export interface LaunchOptions {
  profile: string;
  /** The desktop's variables. */
  env: NodeJS.ProcessEnv;
  cwd: string;
  flags: string[];
}

export interface Chromium {
  pipe: Pipe;
  /** Also the session id, since Chromium is started as a session leader. */
  pid?: number;
  isSandboxed: boolean;
  kill(): void;
}

/** If the host forbids Chromium's sandbox, Chromium is started without it. */
export async function launch(options: LaunchOptions): Promise<Chromium> {
  if (!existsSync(CHROMIUM)) {
    throw new ComputerError('capability-unavailable', "The Computer's image has no browser.", {
      hint: 'Add the Debian package chromium to it.',
    });
  }
  await prepare(options.profile);
  return start(options).catch((error: Error) => {
    if (!NO_SANDBOX.test(String(error.cause))) throw error;
    return start({ ...options, flags: [...options.flags, '--no-sandbox'] });
  });
}

/** Only the guest starts a browser on this profile, so any lock is stale, whichever host it names. */
async function prepare(profile: string): Promise<void> {
  await mkdir(join(profile, 'Default'), { recursive: true });
  await Promise.all(['Lock', 'Socket', 'Cookie'].map((name) => rm(join(profile, `Singleton${name}`), { force: true })));
  const file = join(profile, 'Default/Preferences');
  const old = await readFile(file, 'utf8')
    .then(JSON.parse)
    .catch(() => ({}));
  const languages = preferredLanguages().join(',');
  const preferences = {
    ...old,
    // The offers to save an address or a card, and a site's wish to send notifications, only distract.
    autofill: { profile_enabled: false, credit_card_enabled: false, ...old?.autofill },
    profile: {
      ...old?.profile,
      exit_type: 'Normal',
      default_content_setting_values: { notifications: BLOCK, ...old?.profile?.default_content_setting_values },
    },
    download_bubble: { partial_view_enabled: false },
    ...(languages && { intl: { ...old?.intl, accept_languages: languages, selected_languages: languages } }),
  };
  await writeFile(file, JSON.stringify(preferences));
}

async function start({ profile, env, cwd, flags }: LaunchOptions): Promise<Chromium> {
  await mkdir(cwd, { recursive: true });
  const child = spawn(CHROMIUM, [...FLAGS, ...gatewayFlags(), ...flags, `--user-data-dir=${profile}`], {
    cwd,
    env: { ...env, ...MESA, ACCESSIBILITY_ENABLED: '1', [MANAGED_VARIABLE]: '1' },
    stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
    detached: true,
  });
  const kill = () => signalAll(child.pid ? [-child.pid] : [], 'SIGKILL');
  const closed = new AbortController();
  const stderrEnded = new Promise((resolve) => child.stderr?.on('close', resolve));
  let complaint = '';
  child.stderr?.on('data', (data: Buffer) => {
    complaint = (complaint + data.toString()).slice(0, COMPLAINT_CHARACTERS_MAX);
  });
  for (const event of ['exit', 'error']) {
    child.on(event, () => {
      kill();
      closed.abort();
    });
  }
  const pipe = new Pipe(child.stdio[3] as Writable, child.stdio[4] as Readable, closed.signal);
  try {
    await pipe.send('Browser.getVersion', {}, { timeoutMs: START_MS_MAX });
    return { pipe, kill, pid: child.pid, isSandboxed: !flags.includes('--no-sandbox') };
  } catch {
    kill();
    await within(SECOND_MS, stderrEnded, () => {});
    throw new ComputerError('provider-failure', `Chromium did not start: ${complaint.trim().slice(0, 1000)}`, {
      cause: complaint,
    });
  }
}
