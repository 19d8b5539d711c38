import type { ConnectOverCDPTransport } from 'playwright-core';
import type { Channel } from '../../wire/channel.js';
import { messageSplitter } from '../../wire/devtools.js';
import { ClosedRoots, type WorldEvent } from './closed-roots.js';

interface Message {
  id?: number;
  method?: string;
  sessionId?: string;
  params?: WorldEvent & {
    mode?: string;
    backendNodeId?: number;
    type?: string;
    x?: number;
    y?: number;
    result?: boolean;
  };
  result?: unknown;
  error?: { message?: string };
}

interface Chooser {
  isMultiple: boolean;
  /** Only if a file input has asked. */
  setFiles?(files: string[]): Promise<void>;
}

/** Playwright's message ids count up from 1, so ours start far above them. */
const FIRST_OWN_ID = 2 ** 29;

/** This command is not sent: it makes every tab report itself visible, which would hide which tab really is. */
const UNWANTED = 'Emulation.setFocusEmulationEnabled';

/**
 * These commands are answered locally, which saves a round trip. That is safe because commands run in order, and if one
 * of these fails, so does the next command.
 */
const UNAWAITED = ['Runtime.releaseObject', 'DOM.scrollIntoViewIfNeeded'];

/**
 * Playwright's DevTools connection, without the messages that would make Playwright touch files on the daemon's host.
 */
export class Transport implements ConnectOverCDPTransport {
  onmessage?: (message: object) => void;
  onclose?: (reason?: string) => void;
  /** In the viewport. Each press makes a new object. */
  lastPress?: { x: number; y: number };
  readonly closedRoots = new ClosedRoots(this.#command.bind(this));
  readonly #channel: Channel;
  readonly #own = new Map<number, (message: Message) => void>();
  #lastId = FIRST_OWN_ID;
  #onChooser?: (chooser: Chooser) => void;
  #dialogType?: string;
  readonly #presses = { button: 0, key: 0 };
  /**
   * `Target` events are held back until Playwright has connected. Otherwise it would wait for every tab to answer, and
   * a tab with a dialog never does.
   */
  #heldBack?: Message[] = [];

  constructor(channel: Channel) {
    this.#channel = channel;
    void this.#listen();
  }

  send(message: Message): void {
    const { id, method = '', sessionId } = message;
    if (method === UNWANTED || UNAWAITED.includes(method))
      queueMicrotask(() => this.onmessage?.({ id, sessionId, result: {} }));
    if (method === UNWANTED) return;
    if (message.params?.type === 'mousePressed') {
      this.#presses.button++;
      this.lastPress = { x: message.params.x ?? 0, y: message.params.y ?? 0 };
    }
    if (/^(rawKeyDown|keyDown)$/.test(message.params?.type ?? '')) this.#presses.key++;
    if (UNAWAITED.includes(method) && id !== undefined) this.#own.set(id, () => {});
    this.#channel.send(Buffer.from(`${JSON.stringify(message)}\0`)).catch(() => {});
  }

  close(): void {
    this.#channel.close();
  }

  releaseTabs(): void {
    const held = this.#heldBack ?? [];
    this.#heldBack = undefined;
    for (const message of held) this.onmessage?.(message);
  }

  /** The function tells whether one has been pressed since this call. */
  watchPresses(of: 'button' | 'key'): () => boolean {
    const before = this.#presses[of];
    return () => this.#presses[of] > before;
  }

  nextChooser(): Promise<Chooser> {
    return new Promise((resolve) => {
      this.#onChooser = resolve;
    });
  }

  /** Sends a command of our own in one of Playwright's sessions. */
  #command<Result>(sessionId: string | undefined, method: string, params: object = {}): Promise<Result> {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#own.set(id, ({ error, result }) => (error ? reject(new Error(error.message)) : resolve(result as Result)));
      this.send({ id, sessionId, method, params });
    });
  }

  async #listen(): Promise<void> {
    const split = messageSplitter((raw) => this.#receive(JSON.parse(raw.toString())));
    try {
      for (;;) split(await this.#channel.receive());
    } catch {
      this.close();
      this.onclose?.();
    }
  }

  #follow({ method, sessionId, params }: Message): void {
    this.closedRoots.follow(sessionId, method, params);
    if (method === 'Page.fileChooserOpened') {
      const backendNodeId = params?.backendNodeId;
      // Chromium opens the paths on the Computer. Playwright's own upload would look for them on the daemon's host.
      const set = (files: string[]) =>
        this.#command<void>(sessionId, 'DOM.setFileInputFiles', { files, backendNodeId });
      const setFiles = backendNodeId ? set : undefined;
      this.#onChooser?.({ isMultiple: params?.mode === 'selectMultiple', setFiles });
    }
    if (method === 'Page.javascriptDialogOpening') this.#dialogType = params?.type;
    if (method !== 'Page.javascriptDialogClosed') return;
    // Someone else has cancelled a navigation, for which Playwright would wait for ever. A new connection starts clean.
    if (this.#dialogType === 'beforeunload' && !params?.result) this.close();
    this.#dialogType = undefined;
  }

  #receive(message: Message): void {
    const { id = 0, method } = message;
    // Download events are dropped: Playwright would build a path from the download's id, and later delete that path.
    if (/^(Browser|Page)\.download/.test(method ?? '')) return;
    this.#follow(message);
    const own = this.#own.get(id);
    this.#own.delete(id);
    if (own) own(message);
    else if (this.#heldBack && method?.startsWith('Target.')) this.#heldBack.push(message);
    else this.onmessage?.(message);
  }
}
