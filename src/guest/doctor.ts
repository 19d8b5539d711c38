/** The checks that only the Computer itself can make. None changes or starts anything. */
import { lookup } from 'node:dns/promises';
import { readFileSync, statfsSync } from 'node:fs';
import { freemem, totalmem } from 'node:os';
import { within } from '../base/async.js';
import { MiB, SECOND_MS } from '../base/units.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import { type BrowserIdentity, type Check, checked, DOCTOR_SCHEMA_VERSION } from '../protocol/methods/doctor.js';
import type { CallParams, CallResult } from '../wire/calls.js';
import { HOME, WORKSPACE } from '../wire/guest.js';
import type { Browser } from './browser/browser.js';
import type { Browsers } from './browser/browsers.js';
import type { Desktop } from './desktop/desktop.js';
import type { Desktops } from './desktop/desktops.js';
import type { Roots } from './files/roots.js';

const ANSWER_MS_MAX = 3 * SECOND_MS;

/** A disk is low on space when it is below both of these limits. */
const FREE_SHARE_MIN = 0.05;
const FREE_BYTES_MIN = 1024 * MiB;

const USED_MEMORY_SHARE_MAX = 0.9;

/** Only secure origins get `navigator.userAgentData`, and any of them will do. No request is made. */
const IDENTITY_ORIGIN = 'http://localhost';
const IDENTITY = `() => ({ userAgent: navigator.userAgent, webdriver: navigator.webdriver,
  brands: navigator.userAgentData.brands.map(({ brand, version }) => ({ brand, version })) })`;

const inMiB = (bytes: number) => `${Math.round(bytes / MiB)} MiB`;

/** Resolves to the result of `work`, or to the reason why it failed or timed out. */
function attempt<T>(work: Promise<T>): Promise<{ value: T } | { failure: string }> {
  const outcome = work.then(
    (value) => ({ value }),
    (error: unknown) => ({ failure: codeOf(error) ?? messageOf(error) }),
  );
  return within(ANSWER_MS_MAX, outcome, () => ({ failure: `no answer in ${ANSWER_MS_MAX / SECOND_MS} s` }));
}

function checkDisk(): Check {
  const disks = [HOME, WORKSPACE, '/tmp', '/dev/shm'].map((path) => {
    const { bavail, blocks, bsize, ffree, files } = statfsSync(path);
    const lacksInodes = files > 0 && ffree === 0;
    const isShort = lacksInodes || (bavail < blocks * FREE_SHARE_MIN && bavail * bsize < FREE_BYTES_MIN);
    return { isShort, text: `${path} has ${lacksInodes ? 'no inodes' : inMiB(bavail * bsize)} free` };
  });
  const short = disks.filter(({ isShort }) => isShort);
  return checked(
    'disk',
    short.length === 0,
    `${(short.length > 0 ? short : disks).map(({ text }) => text).join(', ')}.`,
  );
}

function readCgroup(...names: string[]): string {
  for (const name of names) {
    try {
      return readFileSync(`/sys/fs/cgroup/${name}`, 'utf8');
    } catch {
      // This file belongs to the other cgroup version.
    }
  }
  return '';
}

/** Counts only the memory that the kernel could not free by dropping cached files. */
function checkMemory(): Check {
  const stat = readCgroup('memory.stat', 'memory/memory.stat');
  const field = (...names: string[]) => Number(new RegExp(`^(?:${names.join('|')}) (\\d+)`, 'm').exec(stat)?.[1] ?? 0);
  const limit = Math.min(totalmem(), Number(readCgroup('memory.max', 'memory/memory.limit_in_bytes')) || Infinity);
  const used = stat ? field('anon', 'rss') + field('shmem') : totalmem() - freemem();
  return checked('memory', used < limit * USED_MEMORY_SHARE_MAX, `${inMiB(used)} of ${inMiB(limit)} are in use.`);
}

async function checkDns(name: string): Promise<Check> {
  const found = await attempt(lookup(name));
  return checked(
    'dns',
    'value' in found,
    'value' in found ? `${name} resolves.` : `${name} does not resolve (${found.failure}).`,
  );
}

function checkWatcher(roots: Roots): Check {
  const { watched, problem } = roots.watching();
  if (problem) return checked('watcher', false, `It has failed (${problem}), so only scans find changes.`);
  return checked('watcher', true, watched > 0 ? `${watched} roots are watched.` : 'It is off.');
}

async function checkDisplay(name: string, desktop: Desktop | undefined): Promise<Check> {
  if (!desktop) return checked(name, true, 'It is not running. It starts on first use, within the limit of desktops.');
  const server = await attempt(desktop.x.pointer());
  if ('failure' in server) return checked(name, false, `The X server does not work (${server.failure}).`);
  const isManaged = await desktop.windowManager.sync(ANSWER_MS_MAX).catch(() => false);
  return checked(name, isManaged, isManaged ? `${desktop.display} answers.` : 'The window manager does not answer.');
}

async function checkBrowser(
  name: string,
  browser: Browser | undefined,
): Promise<{ check: Check; identity?: BrowserIdentity }> {
  if (!browser) return { check: checked(name, true, 'It is not running, and starts on first use.') };
  const asked = await attempt(browser.page.run<BrowserIdentity>(IDENTITY_ORIGIN, IDENTITY));
  if ('failure' in asked) return { check: checked(name, false, `It does not work (${asked.failure}).`) };
  const tabs = browser.tabs.list();
  const crashed = tabs.filter((tab) => tab.crashed).length;
  return {
    check: checked(name, crashed === 0, `It answers. Tabs: ${tabs.length}, crashed: ${crashed}.`),
    identity: asked.value,
  };
}

function checkSandbox(running: Browser[]): Check[] {
  if (running.length === 0) return [];
  const isOn = running.every(({ isSandboxed }) => isSandboxed);
  const without =
    'Chromium runs without its sandbox: the host forbids user namespaces, or it was started with --no-sandbox.';
  return [checked('sandbox', isOn, isOn ? "Chromium's sandbox is on." : without)];
}

export async function examine(
  { desktops, browsers, roots }: { desktops: Desktops; browsers: Browsers; roots: Roots },
  { keys, dnsName }: CallParams<'doctor'>,
): Promise<CallResult<'doctor'>> {
  const nowMs = Date.now();
  const [dns, displays, examined] = await Promise.all([
    checkDns(dnsName),
    Promise.all(
      keys.map((key) =>
        checkDisplay(
          `display:${key}`,
          desktops.list().find((one) => one.key === key),
        ),
      ),
    ),
    Promise.all(keys.map((key) => checkBrowser(`browser:${key}`, browsers.running(key)))),
  ]);
  const checks = [
    ...[checkDisk(), checkMemory(), dns, checkWatcher(roots), ...displays, ...examined.map(({ check }) => check)],
    ...checkSandbox(keys.flatMap((key) => browsers.running(key) ?? [])),
  ];
  return {
    schemaVersion: DOCTOR_SCHEMA_VERSION,
    nowMs,
    checks,
    browserIdentity: examined.find(({ identity }) => identity)?.identity,
  };
}
