import { type BrowserContext, chromium, type Page } from 'playwright-core';
import { abortable, Condition, onAbort, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Channel } from '../../wire/channel.js';
import { Transport } from './transport.js';

const CONNECT_MS_MAX = 20 * SECOND_MS;

/**
 * Playwright creates an artifacts directory unless it is given one. The worker cannot write, and never uses this path.
 */
const NOWHERE = '/nonexistent';

/** Playwright on one browser. */
export class Connection {
  readonly transport: Transport;
  readonly #closed: AbortSignal;
  readonly #pages = new Map<string, Page>();
  readonly #changed = new Condition();
  readonly #ready: Promise<void>;

  constructor(channel: Channel) {
    this.transport = new Transport(channel);
    this.#closed = channel.signal;
    this.#ready = this.#connect();
    this.#ready.catch(() => channel.close());
  }

  /** Whether this is the only tab, and no dialog is open. */
  isOnly(tabId: string): boolean {
    return this.transport.isPlain && this.#pages.has(tabId);
  }

  async pageOf(tabId: string, timeoutMs: number): Promise<Page> {
    await this.#ready;
    await within(
      timeoutMs,
      this.#changed.until(() => this.#pages.has(tabId), this.#closed),
      () => {},
    );
    const page = this.#pages.get(tabId);
    if (page) return page;
    throw new ComputerError('timeout', 'The tab does not answer.', {
      hint: 'Wait for it, or close it with `closeTab`.',
    });
  }

  async #connect(): Promise<void> {
    const browser = await chromium.connectOverCDP(this.transport, {
      noDefaults: true,
      artifactsDir: NOWHERE,
      timeout: CONNECT_MS_MAX,
    });
    const [context] = browser.contexts();
    if (!context) throw new Error('The browser has no profile.');
    // Without a listener Playwright would dismiss every dialog.
    context.on('dialog', () => {});
    context.on('page', (page) => void this.#add(context, page).catch(() => {}));
    this.transport.releaseTabs();
  }

  async #add(context: BrowserContext, page: Page): Promise<void> {
    // Playwright never uses a crashed page again, even if a person reloads it. A new connection can, so this one is
    // closed.
    page.on('crash', () => setImmediate(() => this.transport.close()));
    const session = await context.newCDPSession(page);
    const { targetId } = (await session.send('Target.getTargetInfo')).targetInfo;
    session.detach().catch(() => {});
    this.#pages.set(targetId, page);
    page.on('close', () => this.#pages.delete(targetId));
    this.#changed.notify();
  }
}

/**
 * Runs `work`, but resolves to undefined if the page opens a dialog or closes, since `work` would then hang or fail.
 */
export async function unlessInterrupted<T>(
  page: Page,
  cancelled: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const stopped = new AbortController();
  const stop = () => stopped.abort();
  const stopListening = onAbort(cancelled, stop);
  page.on('dialog', stop).on('close', stop);
  try {
    return await abortable(work(stopped.signal), stopped.signal);
  } catch (error) {
    if (stopped.signal.aborted || page.isClosed()) return undefined;
    throw error;
  } finally {
    page.off('dialog', stop).off('close', stop);
    stopListening();
  }
}
