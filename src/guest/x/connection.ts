import { connect } from 'node:net';
import x11, { type Callback, type Client, type Display, type Extensions, type XEvent } from 'x11';
import { abortable, onAbort, within } from '../../base/async.js';
import { invalidated } from '../../protocol/revision.js';

const ATOM_NAMES = [
  'ATOM',
  'CARDINAL',
  'CLIPBOARD',
  'CUT_BUFFER0',
  'INCR',
  'PRIMARY',
  'STRING',
  'TARGETS',
  'TEXT',
  'UTF8_STRING',
  'WM_CLASS',
  'WM_NORMAL_HINTS',
  'WM_PROTOCOLS',
  'WM_TRANSIENT_FOR',
  '_NET_ACTIVE_WINDOW',
  '_NET_CLIENT_LIST_STACKING',
  '_NET_NUMBER_OF_DESKTOPS',
  '_NET_WM_NAME',
  '_NET_WM_VISIBLE_NAME',
  'image/png',
  'text/html',
  'text/plain;charset=utf-8',
  'text/uri-list',
  'WM_STATE',
  '_NET_FRAME_EXTENTS',
  '_NET_REQUEST_FRAME_EXTENTS',
  '_NET_WM_PID',
  '_NET_WM_PING',
  '_NET_WM_STATE',
  '_NET_WM_STATE_HIDDEN',
  '_NET_WM_STATE_MODAL',
  '_NET_WM_WINDOW_TYPE',
  '_NET_WM_WINDOW_TYPE_DIALOG',
  '_NET_WM_WINDOW_TYPE_DOCK',
] as const;
type Atoms = Record<(typeof ATOM_NAMES)[number], number>;

const EXTENSION_NAMES = ['fixes', 'damage', 'xtest', 'res', 'record', 'xinput'] as const;

const PROPERTY_WORDS_MAX = 16_384;

export function displaySocket(number: number): string {
  return `/tmp/.X11-unix/X${number}`;
}

export function wordsOf(data: Buffer = Buffer.alloc(0)): number[] {
  return Array.from({ length: data.length >> 2 }, (_, index) => data.readUInt32LE(index * 4));
}

function request<T>(send: (callback: Callback<T>) => void, closed: AbortSignal): Promise<T> {
  const reply = new Promise<T>((resolve, reject) =>
    send((error, value) => {
      if (error) reject(error);
      else resolve(value);
      return true;
    }),
  );
  return abortable(reply, closed);
}

/** An open connection to one X server, with promises in place of callbacks. They all reject when the server exits. */
export class XConnection {
  readonly client: Client;
  readonly root: number;
  readonly #listeners = new Set<(event: XEvent) => void>();
  #serverGrabs = 0;
  #grabsEnded = 0;

  private constructor(
    readonly display: Display,
    readonly extensions: Extensions,
    readonly atoms: Atoms,
    readonly closed: AbortSignal,
  ) {
    this.client = display.client;
    this.root = display.screen[0].root;
    this.client.on('event', (event: XEvent) => {
      for (const listener of this.#listeners) listener(event);
    });
  }

  static async open(number: number, lifetime: AbortController): Promise<XConnection> {
    const stream = connect(displaySocket(number));
    stream.on('close', () => lifetime.abort(invalidated('displayId')));
    onAbort(lifetime.signal, () => stream.destroy());
    const ask = <T>(send: (callback: Callback<T>) => void) => request(send, lifetime.signal);

    // Requests made in the same tick are sent in one write, which wakes the server only once.
    const options = { stream, display: `:${number}`, bufferRequests: { flushOnReply: false } };
    const display = await ask<Display>((done) =>
      // A request that has no reply raises an error here if its window has just closed. That is harmless.
      x11.createClient(options, done).on('error', () => {}),
    );
    const { client } = display;
    // The package shares one atom cache among all clients, but each server numbers its atoms itself.
    client.atoms = { ...client.atoms };
    const extensions = await Promise.all(
      EXTENSION_NAMES.map(async (name) => [name, await ask((done) => client.require(name, done))]),
    );
    const atoms = await Promise.all(
      ATOM_NAMES.map(async (name) => [name, await ask<number>((done) => client.InternAtom(false, name, done))]),
    );
    return new XConnection(display, Object.fromEntries(extensions), Object.fromEntries(atoms), lifetime.signal);
  }

  /**
   * Subscribes to events about top-level windows and the window manager's lists. Replies to pings also arrive this way.
   * Qt sends its replies as events about the root window itself, which is why StructureNotify is needed.
   */
  watchRoot(): void {
    const { SubstructureNotify, StructureNotify, PropertyChange } = x11.eventMask;
    this.client.ChangeWindowAttributes(this.root, { eventMask: SubstructureNotify | StructureNotify | PropertyChange });
  }

  ask<T>(send: (callback: Callback<T>) => void): Promise<T> {
    return request(send, this.closed);
  }

  /** Sends a request that the x11 package does not implement. `done` gets the reply from its ninth byte on. */
  send(bytes: Buffer, done?: Callback<Buffer>): void {
    const { client } = this;
    client.seq_num++;
    client.pack_stream.put(bytes);
    if (done) client.replies[client.seq_num] = [(reply: Buffer) => reply, done];
    client.pack_stream.submit(done !== undefined);
  }

  /** The server serves no other client until `work` has ended. */
  async exclusively<T>(work: () => Promise<T>): Promise<T> {
    if (this.#serverGrabs++ === 0) this.client.GrabServer();
    try {
      return await work();
    } finally {
      if (--this.#serverGrabs === 0) this.client.UngrabServer();
      this.#grabsEnded++;
    }
  }

  /** The function tells whether other clients have been kept waiting at any time since this call. */
  watchGrabs(): () => boolean {
    const before = this.#grabsEnded;
    return () => this.#serverGrabs > 0 || this.#grabsEnded > before;
  }

  /** The client that created a window or other resource. A client is identified by the base of its range of ids. */
  ownerOf(resource: number): number {
    return resource & ~this.display.resource_mask;
  }

  /** Like `ask`, for a query about a window, which may close at any moment. Undefined if the window has gone. */
  askAbout<T>(send: (callback: Callback<T>) => void): Promise<T | undefined> {
    return this.ask(send).catch(() => void this.closed.throwIfAborted());
  }

  /** Resolves when the server has handled all that was sent before. */
  async sync(): Promise<void> {
    await this.focus();
  }

  async focus(): Promise<number> {
    return (await this.ask<{ focus: number }>((done) => this.client.GetInputFocus(done))).focus;
  }

  pointer(): Promise<{ rootX: number; rootY: number; child: number; keyMask: number }> {
    return this.ask((done) => this.client.QueryPointer(this.root, done));
  }

  /** Undefined if the window or the property does not exist. */
  async property(window: number, atom: number): Promise<Buffer | undefined> {
    const property = await this.askAbout<{ type: number; data: Buffer }>((done) =>
      this.client.GetProperty(0, window, atom, 0, 0, PROPERTY_WORDS_MAX, done),
    );
    return property?.type ? property.data : undefined;
  }

  /** A property that holds 32-bit values. */
  async words(window: number, atom: number): Promise<number[]> {
    return wordsOf(await this.property(window, atom));
  }

  /** A window that is never shown, to own selections and receive property changes. */
  hiddenWindow(): number {
    const window = this.client.AllocID();
    this.client.CreateWindow(window, this.root, 0, 0, 1, 1);
    this.client.ChangeWindowAttributes(window, { eventMask: x11.eventMask.PropertyChange });
    return window;
  }

  /** Returns a function that stops listening. */
  onEvent(listener: (event: XEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** The first matching event from now on, or undefined if none comes in time. */
  async nextEvent(matches: (event: XEvent) => boolean, milliseconds: number): Promise<XEvent | undefined> {
    let stop = () => {};
    const seen = new Promise<XEvent>((resolve) => {
      stop = this.onEvent((event) => matches(event) && resolve(event));
    });
    const timely = within(milliseconds, seen, () => undefined);
    return abortable(timely, this.closed).finally(stop);
  }
}
