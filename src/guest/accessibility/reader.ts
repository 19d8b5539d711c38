/** A desktop's windows as snapshots, with the refs that they have given out. */
import { LRUCache } from 'lru-cache';
import { ComputerError } from '../../protocol/errors.js';
import type { WindowInfo } from '../../protocol/methods/window.js';
import type { SnapshotNode } from '../../snapshots/nodes.js';
import { Refs } from '../../snapshots/refs.js';
import { present } from '../../snapshots/views.js';
import type { CallParams, CallResult } from '../../wire/calls.js';
import type { FenceToken } from '../../wire/control.js';
import type { Desktop } from '../desktop/desktop.js';
import type { Turn } from '../gate.js';
import { listWindows } from '../x/windows.js';
import { findElement, within } from './find.js';
import { readWindow, type WindowTree } from './window-tree.js';

const SEEN_MAX = 8;

type Looking = Pick<CallParams<'desktop.snapshot'>, 'view' | 'maxCharacters' | 'readerId'> &
  Partial<CallParams<'desktop.snapshot'>>;
export type WindowRead = CallResult<'desktop.snapshot'>;

export class Reader {
  readonly desktop: Desktop;
  readonly epoch: number;
  readonly #refs = new Refs();
  readonly #seen = new LRUCache<string, SnapshotNode[]>({ max: SEEN_MAX });

  constructor(desktop: Desktop, epoch: number) {
    this.desktop = desktop;
    this.epoch = epoch;
  }

  refsIn({ windowId }: WindowInfo): (id: string) => string {
    return (id) => this.#refs.refOf(`${windowId} ${id}`);
  }

  resolve(ref: string): { windowId: number; id: string } {
    const [windowId, id = ''] = this.#refs.idOf(ref).split(' ');
    return { windowId: Number(windowId), id };
  }

  /** By default the window with the focus. */
  async read(windowId: number | undefined, { signal }: Turn): Promise<WindowTree> {
    const windows = await listWindows(this.desktop.x);
    const window = windows.find((one) => (windowId === undefined ? one.focused : one.windowId === windowId));
    if (window && !window.minimized) return readWindow(this.desktop, window, signal);
    if (window)
      throw new ComputerError('conflict', `The window ${windowId} is minimized.`, { hint: 'Focus it first.' });
    const message =
      windowId === undefined ? 'No window has the focus.' : `There is no window ${windowId} on this desktop.`;
    throw new ComputerError('not-found', message, { hint: '`window.list` shows those that there are.' });
  }

  async snapshot(looking: Looking, turn: Turn): Promise<WindowRead> {
    const { dialogs, targets } = this.desktop;
    const { view, find, interactive, depth, readerId } = looking;
    // These come first: a dialog that opens during the reading has not been seen.
    const [news, target] = await Promise.all([dialogs.current(), targets.current()]);
    const { ref, role, name, exact = false, windowId } = looking;
    const isPart = (ref ?? role ?? name) !== undefined;
    const found = isPart ? await findElement(this, { ref, role, name, exact }, windowId, turn) : undefined;
    const { window, isCut, ...tree } = found ?? (await this.read(windowId, turn));
    const elements = found ? within(tree.elements, found.element) : tree.elements;
    const top = elements[0]?.depth ?? 0;
    turn.guard();
    const nodes = elements
      .filter(({ isBlank }) => !isBlank)
      .map(({ object: _, box: __, flags: ___, ...node }) => ({ ...node, depth: node.depth - top }));
    const key = `${window.windowId} ${readerId}`;
    const before = this.#seen.get(key);
    if (!isPart && find === undefined && !interactive && depth === undefined) this.#seen.set(key, nodes);
    const notes = isCut ? ['The window is too large, and some of it is left out.'] : [];
    const { snapshot, truncated, nextOffset } = present(
      nodes,
      { ...looking, view: view === 'none' || isPart ? 'page' : view },
      { refOf: this.refsIn(window), before, notes, front: 'An open menu' },
    );
    return {
      accessibilitySnapshot: snapshot,
      truncated: truncated || isCut,
      nextOffset,
      window,
      target,
      dialogs: window.focused ? news : undefined,
    };
  }

  /** The action has run, so a window that cannot be read is no failure. */
  async snapshotAfter({ view, maxCharacters, readerId }: Looking, turn: Turn): Promise<WindowRead> {
    const without = async (accessibilitySnapshot: string) => ({
      ...{ accessibilitySnapshot, truncated: false, target: await this.desktop.targets.current() },
      window: (await listWindows(this.desktop.x)).find(({ focused }) => focused),
    });
    if (view === 'none') return without('');
    return this.snapshot({ view, maxCharacters, readerId }, turn).catch((error: unknown) => {
      turn.guard();
      return without(`# ${error instanceof ComputerError ? error.message : 'The window closed while it was read.'}`);
    });
  }
}

const readers = new WeakMap<Desktop, Reader>();

/** A change of control voids all refs. */
export function readerOf(desktop: Desktop, { epoch }: FenceToken): Reader {
  const known = readers.get(desktop);
  const reader = known?.epoch === epoch ? known : new Reader(desktop, epoch);
  readers.set(desktop, reader);
  return reader;
}
