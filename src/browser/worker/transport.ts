import type { ConnectOverCDPTransport } from 'playwright-core';
import { messageSplitter } from '../../wire/browser.js';
import type { Channel } from '../../wire/channel.js';

interface Message {
  id?: number;
  method?: string;
  sessionId?: string;
  params?: {
    sessionId?: string;
    targetInfo?: { type?: string };
    backendNodeId?: number;
    type?: string;
    result?: boolean;
    files?: string[];
  };
  error?: { message?: string };
}

/** Playwright counts up from 1. */
const FIRST_OWN_ID = 2 ** 29;

/** It would make every tab say that it is visible, and so hide which one is. */
const UNWANTED = 'Emulation.setFocusEmulationEnabled';

/** Commands run in order, and a failure of these shows in the next one too. Answering them here saves a round trip. */
const UNAWAITED = ['Runtime.releaseObject', 'DOM.scrollIntoViewIfNeeded'];

/** Playwright's DevTools connection, less all that would make it touch a file of this machine. */
export class Transport implements ConnectOverCDPTransport {
  onmessage?: (message: object) => void;
  onclose?: (reason?: string) => void;
  /** The file input that last asked for files. */
  chooser?: { sessionId?: string; backendNodeId?: number };
  readonly #channel: Channel;
  readonly #own = new Map<number, (message: Message) => void>();
  #lastId = FIRST_OWN_ID;
  readonly #tabs = new Set<string | undefined>();
  #dialogType?: string;
  /** Playwright would not finish connecting until every tab has answered, which one with a dialog never does. */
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
    if (UNAWAITED.includes(method) && id !== undefined) this.#own.set(id, () => {});
    this.#channel.send(Buffer.from(`${JSON.stringify(message)}\0`)).catch(() => {});
  }

  close(): void {
    this.#channel.close();
  }

  /** One tab and no dialog. */
  get isPlain(): boolean {
    return this.#tabs.size === 1 && this.#dialogType === undefined;
  }

  releaseTabs(): void {
    const held = this.#heldBack ?? [];
    this.#heldBack = undefined;
    for (const message of held) this.onmessage?.(message);
  }

  /** Chromium opens these paths itself. Playwright's own upload would look for them here. */
  setFiles(files: string[]): Promise<void> {
    const { sessionId, backendNodeId } = this.chooser ?? {};
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#own.set(id, ({ error }) => (error ? reject(new Error(error.message)) : resolve()));
      this.send({ id, sessionId, method: 'DOM.setFileInputFiles', params: { files, backendNodeId } });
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
    if (method === 'Page.fileChooserOpened') this.chooser = { sessionId, backendNodeId: params?.backendNodeId };
    if (method === 'Target.attachedToTarget' && !sessionId && params?.targetInfo?.type === 'page')
      this.#tabs.add(params.sessionId);
    if (method === 'Target.detachedFromTarget') this.#tabs.delete(params?.sessionId);
    if (method === 'Page.javascriptDialogOpening') this.#dialogType = params?.type;
    if (method !== 'Page.javascriptDialogClosed') return;
    // Playwright would wait for ever for the navigation that someone else has called off. The next connection will not.
    if (this.#dialogType === 'beforeunload' && !params?.result) this.close();
    this.#dialogType = undefined;
  }

  #receive(message: Message): void {
    const { id = 0, method } = message;
    // Playwright would make a path of the download's id, and delete it later.
    if (/^(Browser|Page)\.download/.test(method ?? '')) return;
    this.#follow(message);
    const own = this.#own.get(id);
    this.#own.delete(id);
    if (own) own(message);
    else if (this.#heldBack && method?.startsWith('Target.')) this.#heldBack.push(message);
    else this.onmessage?.(message);
  }
}
