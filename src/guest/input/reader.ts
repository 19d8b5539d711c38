/** Detects when the focused application has read the events that were sent to it. */

import { readFileSync } from 'node:fs';
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { XConnection } from '../x/connection.js';
import { pidOf, topLevelOf } from '../x/windows.js';

/** An application that has not read its events after this long is taken to hang. */
const HANG_MS = 10 * SECOND_MS;

/** How often to check that a pinged window still exists. */
const PING_CHECK_MS = 50;

/**
 * An application that does not support pings, and runs this long without going idle, is `assumed` to have caught up.
 */
const RESTLESS_MS = 2 * SECOND_MS;

export type Reading = 'read' | 'assumed' | 'stuck';

const MAPPING_KEYBOARD = 1;

let lastPing = 0;

/** Waits for the owner of `focus` to read the events sent so far. */
export async function caughtUp(x: XConnection, focus: number, signal?: AbortSignal): Promise<Reading> {
  const window = await topLevelOf(x, focus);
  if (window === undefined) return 'read';
  return (await ping(x, window, signal)) ?? untilIdle(x, await pidOf(x, window), signal);
}

/**
 * Resolves when the owner of `focus` knows the current keymap.
 *
 * Chromium keeps two copies of the keymap. The first is refreshed only by a core MappingNotify, which the server does
 * not send to Chromium, so this function sends it. The second is GTK's, which is updated over a separate connection, so
 * a key event can overtake the update. Only an idle process is sure to have read it.
 */
export async function tellOfKeymap(x: XConnection, focus: number, signal: AbortSignal): Promise<Reading> {
  const window = await topLevelOf(x, focus);
  if (window === undefined) return 'read';
  const { min_keycode: firstKeyCode, max_keycode: last } = x.display;
  x.client.SendEvent(window, 0, 0, {
    name: 'MappingNotify',
    request: MAPPING_KEYBOARD,
    firstKeyCode,
    count: last - firstKeyCode + 1,
  });
  return (await ping(x, window, signal)) === 'stuck' ? 'stuck' : untilIdle(x, await pidOf(x, window), signal);
}

/** Undefined for a window that does not support _NET_WM_PING. */
async function ping(x: XConnection, window: number, signal?: AbortSignal): Promise<Reading | undefined> {
  const { WM_PROTOCOLS, WM_STATE, _NET_WM_PING } = x.atoms;
  if (!(await x.words(window, WM_PROTOCOLS)).includes(_NET_WM_PING)) return undefined;
  const serial = ++lastPing;
  let answered = false;
  const stop = x.onEvent((event) => {
    answered ||= event.name === 'ClientMessage' && event.data[0] === _NET_WM_PING && event.data[1] === serial;
  });
  try {
    x.client.SendClientMessage(window, window, WM_PROTOCOLS, 32, [_NET_WM_PING, serial, window], 0);
    for (const deadline = performance.now() + HANG_MS; performance.now() < deadline; ) {
      if (answered || (await x.nextEvent(() => answered, PING_CHECK_MS))) return 'read';
      signal?.throwIfAborted();
      if (!(await x.property(window, WM_STATE))) return 'read';
    }
    return 'stuck';
  } finally {
    stop();
  }
}

/**
 * An X event wakes the process that it is sent to. So a process that sleeps through a whole round trip to the server
 * has no events left to read, and awaits no reply. That does not hold while a capture has grabbed the server.
 */
export async function untilIdle(x: XConnection, pid: number | undefined, signal?: AbortSignal): Promise<Reading> {
  if (!pid) return 'read';
  const start = performance.now();
  for (let runningSince = start; performance.now() - start < HANG_MS; await delay(1, signal)) {
    const wasGrabbed = x.watchGrabs();
    await x.sync();
    const before = statusOf(pid);
    await x.sync();
    await x.sync();
    const after = statusOf(pid);
    const hasSlept = /[SZ]/.test(before.state) && before.state === after.state && before.switches === after.switches;
    if (hasSlept && !wasGrabbed()) return 'read';
    if (hasSlept || !/[RS]/.test(after.state)) runningSince = performance.now();
    if (performance.now() - runningSince > RESTLESS_MS) return 'assumed';
  }
  return 'stuck';
}

/** The process's state letter, and its context-switch counts, which show whether it woke between two samples. */
function statusOf(pid: number): { state: string; switches?: string } {
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'utf8');
    return { state: /^State:\s+(\S)/m.exec(status)?.[1] ?? 'Z', switches: status.match(/ctxt_switches:.*/g)?.join() };
  } catch {
    return { state: 'Z' };
  }
}
