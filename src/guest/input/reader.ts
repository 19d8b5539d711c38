/** Telling when the application with the focus has read the events that were sent to it. */

import { readFileSync } from 'node:fs';
import { delay } from '../../protocol/async.js';
import { SECOND_MS } from '../../protocol/limits.js';
import type { XConnection } from '../x/connection.js';
import { pidOf, topLevelOf } from '../x/windows.js';

/** An application that answers pings and takes longer than this is taken to hang. */
const PING_MS_MAX = 10 * SECOND_MS;

/** How often to check that a pinged window still exists. */
const PING_CHECK_MS = 50;

/** An application that takes no pings and never rests is assumed to have caught up after this long. */
const IDLE_WAIT_MS_MAX = 2 * SECOND_MS;

const MAPPING_KEYBOARD = 1;

let lastPing = 0;

/** Resolves to whether the owner of `focus` has caught up. */
export async function caughtUp(x: XConnection, focus: number, signal?: AbortSignal): Promise<boolean> {
  const window = await topLevelOf(x, focus);
  if (window === undefined) return true;
  if ((await x.words(window, x.atoms.WM_PROTOCOLS)).includes(x.atoms._NET_WM_PING)) return ping(x, window, signal);
  const pid = await pidOf(x, window);
  if (pid) await untilIdle(x, pid, signal);
  return true;
}

/**
 * Resolves when the owner of `focus` knows the keymap as it is now.
 *
 * Chromium keeps two copies. One is refreshed only by a core MappingNotify, which the server does not send it. The other
 * is GTK's, on a connection of its own, whose news a key can overtake; only an idle process has surely read that.
 */
export async function tellOfKeymap(x: XConnection, focus: number, signal: AbortSignal): Promise<void> {
  const window = await topLevelOf(x, focus);
  if (window === undefined) return;
  const { min_keycode: firstKeyCode, max_keycode: last } = x.display;
  x.client.SendEvent(window, 0, 0, {
    name: 'MappingNotify',
    request: MAPPING_KEYBOARD,
    firstKeyCode,
    count: last - firstKeyCode + 1,
  });
  const [pid, protocols] = await Promise.all([pidOf(x, window), x.words(window, x.atoms.WM_PROTOCOLS)]);
  if (protocols.includes(x.atoms._NET_WM_PING)) await ping(x, window, signal);
  if (pid) await untilIdle(x, pid, signal);
}

async function ping(x: XConnection, window: number, signal?: AbortSignal): Promise<boolean> {
  const { WM_PROTOCOLS, WM_STATE, _NET_WM_PING } = x.atoms;
  const serial = ++lastPing;
  let answered = false;
  const stop = x.onEvent((event) => {
    answered ||= event.name === 'ClientMessage' && event.data[0] === _NET_WM_PING && event.data[1] === serial;
  });
  try {
    x.client.SendClientMessage(window, window, WM_PROTOCOLS, 32, [_NET_WM_PING, serial, window], 0);
    for (const deadline = performance.now() + PING_MS_MAX; performance.now() < deadline; ) {
      if (answered || (await x.nextEvent(() => answered, PING_CHECK_MS))) return true;
      signal?.throwIfAborted();
      if (!(await x.property(window, WM_STATE))) return true;
    }
    return false;
  } finally {
    stop();
  }
}

/**
 * Events wake their reader. So a process that sleeps through a whole round trip to the server has no events left to
 * read and awaits no reply.
 */
async function untilIdle(x: XConnection, pid: number, signal?: AbortSignal): Promise<void> {
  for (const deadline = performance.now() + IDLE_WAIT_MS_MAX; performance.now() < deadline; ) {
    await x.sync();
    const before = napOf(pid);
    await x.sync();
    await x.sync();
    if (before !== undefined && before === napOf(pid)) return;
    await delay(1, signal);
  }
}

/** Identifies the process's current sleep by its count of context switches. Undefined while it is not asleep. */
function napOf(pid: number): string | undefined {
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'utf8');
    return /^State:\s+[SZ]/m.test(status) ? status.match(/ctxt_switches:.*/g)?.join() : undefined;
  } catch {
    return 'gone';
  }
}
