import { chromium, type Page } from 'playwright-core';
import { abortable, Condition, onAbort, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { Refs } from '../../snapshots/refs.js';
import type { Channel } from '../../wire/channel.js';
import { type Journal, keepJournals } from './journal.js';
import { install, type Limits } from './page-script.js';
import { Tab } from './tab.js';
import { Transport } from './transport.js';

const CONNECT_MS_MAX = 20 * SECOND_MS;

/**
 * Playwright creates an artifacts directory unless it is given one. The worker cannot write, and never uses this path.
 */
const NOWHERE = '/nonexistent';

/** What an action works with. */
export interface Scene {
  connection: Connection;
  tab: Tab;
  limits: Limits;
  maxCharacters: number;
  /** Whether the action would count as done if it were interrupted now. Without this, it would not. */
  hasLanded?: () => boolean;
  /** All of the action's text goes into a field that holds no secret. */
  isPlain?: boolean;
}

/** Playwright on one browser. */
export class Connection {
  readonly transport: Transport;
  readonly refs = new Refs();
  readonly #closed: AbortSignal;
  readonly #tabs = new Map<string, Tab>();
  readonly #changed = new Condition();
  readonly #ready: Promise<void>;

  constructor(channel: Channel) {
    this.transport = new Transport(channel);
    this.#closed = channel.signal;
    this.#ready = this.#connect();
    this.#ready.catch(() => channel.close());
  }

  async tabOf(tabId: string, timeoutMs: number): Promise<Tab> {
    await this.#ready;
    await within(
      timeoutMs,
      this.#changed.until(() => this.#tabs.has(tabId), this.#closed),
      () => {},
    );
    const tab = this.#tabs.get(tabId);
    if (tab) return tab;
    throw new ComputerError('timeout', 'The tab does not answer.', {
      hint: 'Wait for it, or close it with `closeTab`.',
    });
  }

  halt(tabId: string): undefined {
    this.#tabs.get(tabId)?.interrupt?.();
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
    await install(context);
    const journalOf = keepJournals(context);
    context.on('page', (page) => void this.#add(page, journalOf(page)).catch(() => {}));
    this.transport.releaseTabs();
  }

  async #add(page: Page, journal: Journal): Promise<void> {
    // Playwright never uses a crashed page again, even if a person reloads it. A new connection can, so this one is
    // closed.
    page.on('crash', () => setImmediate(() => this.transport.close()));
    const session = await page.context().newCDPSession(page);
    const { targetId } = (await session.send('Target.getTargetInfo')).targetInfo;
    this.#tabs.set(targetId, new Tab(targetId, page, session, journal, this.transport.closedRoots));
    page.on('close', () => this.#tabs.delete(targetId));
    this.#changed.notify();
  }
}

/**
 * Runs `work`, but resolves to undefined if a dialog or a prompt opens or the page closes, since `work` would then hang
 * or fail.
 */
export async function unlessInterrupted<T>(
  tab: Tab,
  cancelled: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const { page } = tab;
  const stopped = new AbortController();
  const stop = () => stopped.abort();
  tab.interrupt = stop;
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
