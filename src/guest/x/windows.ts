/** Top-level windows, as the window manager and the applications describe them. */
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { WINDOWS_MAX } from '../../protocol/limits.js';
import type { WindowInfo } from '../../protocol/methods/window.js';
import type { Focus } from '../../wire/calls.js';
import type { WindowManager } from '../desktop/window-manager.js';
import type { Turn } from '../gate.js';
import type { XConnection } from './connection.js';

const CLIENT_PID_MASK = 2;
const ALL_CLIENTS = 0;
const REQUESTED_BY_PAGER = 2;
const VIEWABLE = 2;

/** A chain of dialogs and their owners is followed only this far, which also ends a cycle. */
const OWNERS_MAX = 8;

/** An application that takes the focus itself gets this long to do so. */
const ACTIVATION_MS_MAX = 2 * SECOND_MS;
const ACTIVATION_POLL_MS = 5;

/** The application's top-level window that contains `window`, if the window manager manages it. */
export async function topLevelOf(x: XConnection, window: number): Promise<number | undefined> {
  // 0 and 1 stand for "no focus" and "the window under the pointer".
  for (let current = window; current > 1 && current !== x.root; ) {
    const [state, tree] = await Promise.all([
      x.property(current, x.atoms.WM_STATE),
      x.askAbout<{ parent: number }>((done) => x.client.QueryTree(current, done)),
    ]);
    if (state) return current;
    current = tree?.parent ?? 0;
  }
  return undefined;
}

/** The child of the root window that contains `window`. */
export async function frameOf(x: XConnection, window: number): Promise<number | undefined> {
  const tree = await x.askAbout<{ parent: number }>((done) => x.client.QueryTree(window, done));
  if (!tree?.parent) return undefined;
  return tree.parent === x.root ? window : frameOf(x, tree.parent);
}

/** By client, the process that opened its connection: for the client that owns `window`, or by default for all. */
export async function connectedPids(x: XConnection, window = ALL_CLIENTS): Promise<Map<number, number | undefined>> {
  const ids = await x.askAbout<{ client: number; value: number[] }[]>((done) =>
    x.extensions.res.QueryClientIds([{ client: window, mask: CLIENT_PID_MASK }], done),
  );
  return new Map(ids?.map(({ client, value }) => [x.ownerOf(client), value[0]]));
}

export async function pidOf(x: XConnection, window: number): Promise<number | undefined> {
  const [pid] = (await connectedPids(x, window)).values();
  // For a client that connected through the filter, the server reports the guest's own pid.
  return pid === process.pid ? (await x.words(window, x.atoms._NET_WM_PID))[0] : pid;
}

/** The windows that the window manager manages, in stacking order from the bottom up. */
export function managedWindows(x: XConnection): Promise<number[]> {
  return x.words(x.root, x.atoms._NET_CLIENT_LIST_STACKING);
}

export function attributesOf(x: XConnection, window: number) {
  return x.askAbout<{ mapState: number; allEventMasks: number }>((done) => x.client.GetWindowAttributes(window, done));
}

export async function isViewable(x: XConnection, window: number): Promise<boolean> {
  return (await attributesOf(x, window))?.mapState === VIEWABLE;
}

/** The application's window in a child of the root window. Undefined for a menu, which has no frame. */
export async function windowIn(x: XConnection, frame: number): Promise<number | undefined> {
  const windows = await managedWindows(x);
  const frames = await Promise.all(windows.map((window) => frameOf(x, window)));
  return windows[frames.indexOf(frame)];
}

/** Asks the window manager to raise and focus the window. */
export function askToActivate(x: XConnection, window: number): void {
  x.client.SendClientMessage(x.root, window, x.atoms._NET_ACTIVE_WINDOW, 32, [REQUESTED_BY_PAGER]);
}

/** Undefined if the window has gone. `instance` is the first of the two names in WM_CLASS. */
export async function describe(
  x: XConnection,
  windowId: number,
  focus?: number,
): Promise<{ info: WindowInfo; instance: string } | undefined> {
  const { client, atoms } = x;
  const [size, place, title, shownTitle, classes, [owner], pid] = await Promise.all([
    x.askAbout<{ width: number; height: number }>((done) => client.GetGeometry(windowId, done)),
    x.askAbout<{ destX: number; destY: number }>((done) => client.TranslateCoordinates(windowId, x.root, 0, 0, done)),
    x.property(windowId, atoms._NET_WM_NAME),
    // Older programs use older encodings, which the window manager has decoded.
    x.property(windowId, atoms._NET_WM_VISIBLE_NAME),
    x.property(windowId, atoms.WM_CLASS),
    x.words(windowId, atoms.WM_TRANSIENT_FOR),
    pidOf(x, windowId),
  ]);
  if (!size || !place) return undefined;
  const [instance = '', app = ''] =
    classes
      ?.toString()
      .split('\0', 2)
      .map((name) => name.slice(0, 256)) ?? [];
  const info = {
    windowId,
    title: ((title ?? shownTitle)?.toString() ?? '').slice(0, 1024).toWellFormed(),
    app,
    pid,
    x: place.destX,
    y: place.destY,
    width: size.width,
    height: size.height,
    focused: windowId === focus,
    transientFor: owner && owner !== x.root ? owner : undefined,
  };
  return { info, instance };
}

/** The panel is left out. */
export async function listWindows(x: XConnection): Promise<WindowInfo[]> {
  const [stack, focus] = await Promise.all([managedWindows(x), x.focus().then((window) => topLevelOf(x, window))]);
  const { atoms } = x;
  const infoOf = async (window: number) => {
    const [described, types, states] = await Promise.all([
      describe(x, window, focus),
      x.words(window, atoms._NET_WM_WINDOW_TYPE),
      x.words(window, atoms._NET_WM_STATE),
    ]);
    if (!described || types.includes(atoms._NET_WM_WINDOW_TYPE_DOCK)) return [];
    return { ...described.info, minimized: states.includes(atoms._NET_WM_STATE_HIDDEN) || undefined };
  };
  return (
    await Promise.all(
      stack
        .reverse()
        .slice(0, WINDOWS_MAX + 1)
        .map(infoOf),
    )
  )
    .flat()
    .slice(0, WINDOWS_MAX);
}

export async function focusOf(x: XConnection): Promise<Focus | undefined> {
  const windowId = await topLevelOf(x, await x.focus());
  const window = windowId === undefined ? undefined : await describe(x, windowId, windowId);
  if (!window) return undefined;
  let owner = window;
  for (let depth = 0; depth < OWNERS_MAX && owner.info.transientFor; depth++) {
    const next = await describe(x, owner.info.transientFor, windowId);
    if (!next) break;
    owner = next;
  }
  const names = [window, owner].flatMap(({ info, instance }) => [info.app, instance, info.title]);
  return { window: window.info, owner: owner.info, names };
}

export async function activate(x: XConnection, manager: WindowManager, windowId: number, turn: Turn): Promise<Focus> {
  if (!(await managedWindows(x)).includes(windowId)) {
    throw new ComputerError('not-found', `There is no window ${windowId} on this desktop.`, {
      hint: '`window.list` shows those that there are.',
    });
  }
  turn.guard();
  askToActivate(x, windowId);
  await manager.sync();
  for (const deadline = performance.now() + ACTIVATION_MS_MAX; performance.now() < deadline; ) {
    const focus = await focusOf(x);
    // A modal dialog gets the focus in its owner's place.
    if (focus && [focus.window.windowId, focus.window.transientFor, focus.owner.windowId].includes(windowId))
      return focus;
    await delay(ACTIVATION_POLL_MS, turn.signal);
  }
  throw new ComputerError('conflict', `The window ${windowId} was raised, but does not take the focus.`);
}
