import { type CDPSession, type ElementHandle, errors, type Frame, type Page } from 'playwright-core';
import { within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { endOf, type SnapshotNode } from '../../snapshots/nodes.js';
import type { About, Box, Reading } from '../page-commands.js';
import type { ClosedRoots } from './closed-roots.js';
import type { Journal } from './journal.js';
import { ask, type Limits, locatorOf } from './page-script.js';

/** A frame that is loading or stuck delays a reading by at most this long. */
const FRAME_MS_MAX = SECOND_MS;

const FRAME_DEPTH_MAX = 8;
const READERS_MAX = 4;

export type Read = Omit<Reading, 'frames'>;

/** A page with its frames, as one document. */
export class Tab {
  readonly page: Page;
  readonly session: CDPSession;
  readonly journal: Journal;
  /** Ends the action or the look that is running. */
  interrupt?: () => void;
  /** The id of the document that each frame had when it was last read. */
  readonly #documents = new WeakMap<Frame, string>();
  /** The id of each frame's element. */
  readonly #owners = new WeakMap<Frame, string>();
  readonly #seen = new Map<string, Read>();
  readonly #id: string;
  readonly #closedRoots: ClosedRoots;

  constructor(id: string, page: Page, session: CDPSession, journal: Journal, closedRoots: ClosedRoots) {
    this.#id = id;
    this.#closedRoots = closedRoots;
    this.page = page;
    this.session = session;
    this.journal = journal;
  }

  frameOf(id: string): Frame | undefined {
    return this.page.frames().find((frame) => id.startsWith(`${this.#documents.get(frame)}:`));
  }

  /** Keeps a reading as what the reader has seen, and gives the nodes that it saw before in the same document. */
  swapSeen(readerId: string, read: Read): SnapshotNode[] | undefined {
    const before = this.#seen.get(readerId);
    this.#seen.delete(readerId);
    this.#seen.set(readerId, read);
    for (const old of [...this.#seen.keys()].slice(0, -READERS_MAX)) this.#seen.delete(old);
    return before?.documentId === read.documentId ? before.nodes : undefined;
  }

  about(limits: Limits): Promise<About> {
    return ask(this.page.mainFrame(), 'about', {}, limits);
  }

  read(limits: Limits): Promise<Read> {
    return this.#withClosedRoots(() => this.#read(limits, this.page.mainFrame()));
  }

  /** The words of the frame, or of its element with this id. */
  text(limits: Limits, frame = this.page.mainFrame(), id?: string): Promise<string> {
    return this.#withClosedRoots(() => this.#text(limits, frame, id));
  }

  /** Most pages have no closed shadow root, so the reading does not wait for the search, and is repeated if need be. */
  async #withClosedRoots<T>(read: () => Promise<T>): Promise<T> {
    const before = this.#closedRoots.opened;
    const searching = this.#closedRoots.openIn(this.#id);
    const first = await read();
    await within(FRAME_MS_MAX, searching, () => {});
    return this.#closedRoots.opened === before ? first : read();
  }

  async #read(limits: Limits, frame: Frame, view?: Box, depth = 0): Promise<Read> {
    const { frames, ...own } = await ask(frame, 'read', { view }, limits);
    this.#documents.set(frame, own.documentId);
    if (own.isPdf) return { ...own, nodes: [] };
    const parts = await Promise.all(
      own.nodes.map(async (node, index) => {
        const box = frames[node.id];
        if (!box || endOf(own.nodes, index) > index + 1) return [node];
        const inner = await this.#inFrame(frame, node.id, limits, depth, (child, brief) =>
          this.#read(brief, child, box, depth + 1),
        );
        if (!inner || inner.isPdf)
          return [{ ...node, states: { ...node.states, [inner ? 'pdf' : 'unread']: true as const } }];
        own.isCut ||= inner.isCut;
        const placed = (child: SnapshotNode) => ({
          ...child,
          depth: node.depth + 1 + child.depth,
          place: child.place === 'behind' ? child.place : (node.place ?? child.place),
        });
        return [node, ...inner.nodes.map(placed)];
      }),
    );
    return { ...own, nodes: parts.flat() };
  }

  async #text(limits: Limits, frame: Frame, id?: string, depth = 0): Promise<string> {
    const parts = await ask(id ? locatorOf(frame, id) : frame, 'text', {}, limits);
    const texts = parts.map(async (part) => {
      if (typeof part === 'string') return part;
      const read = (child: Frame, brief: Limits) => this.#text(brief, child, undefined, depth + 1);
      return (await this.#inFrame(frame, part.frameId, limits, depth, read)) ?? '[A frame could not be read.]';
    });
    return (await Promise.all(texts)).join('');
  }

  async #inFrame<T>(
    parent: Frame,
    id: string,
    { signal }: Limits,
    depth: number,
    work: (frame: Frame, limits: Limits) => Promise<T>,
  ): Promise<T | undefined> {
    if (depth >= FRAME_DEPTH_MAX) return undefined;
    const limits = { timeout: FRAME_MS_MAX, signal };
    try {
      const frame =
        parent.childFrames().find((child) => this.#owners.get(child) === id) ??
        (await this.#contentOf(parent, id, limits));
      return frame ? await work(frame, limits) : undefined;
    } catch (error) {
      if (error instanceof errors.TimeoutError || !(signal.aborted || this.page.isClosed())) return undefined;
      throw error;
    }
  }

  async #contentOf(parent: Frame, id: string, limits: Limits): Promise<Frame | undefined> {
    const element = await locatorOf(parent, id).elementHandle(limits);
    const frame = await element
      .contentFrame()
      .then((own) => own ?? embeddedIn(element, parent))
      .finally(() => element.dispose().catch(() => {}));
    if (frame) this.#owners.set(frame, id);
    return frame;
  }
}

/** Playwright does not take an `object` or an `embed` for a frame's element, though the frame does. */
async function embeddedIn(element: ElementHandle, parent: Frame): Promise<Frame | undefined> {
  for (const child of parent.childFrames()) {
    const owner = await child.frameElement();
    if (await owner.evaluate((own, wanted) => own === wanted, element).finally(() => owner.dispose())) return child;
  }
}
