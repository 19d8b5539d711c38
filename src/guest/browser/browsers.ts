import { Condition, Mutex, onAbort, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { invalidated } from '../../protocol/revision.js';
import type { Desktop } from '../desktop/desktop.js';
import type { Guard } from '../gate.js';
import { type Browser, startBrowser } from './browser.js';
import { Jars } from './logins/jars.js';
import { removeProfilesBut } from './logins/profiles.js';

const LOGINS_MS_MAX = 15 * SECOND_MS;

/** The running browsers, at most one per desktop. Starts, closes and changes of jar run one at a time. */
export class Browsers {
  readonly jars = new Jars().setMaxListeners(0);
  readonly #running = new Map<string, Browser>();
  readonly #mutex = new Mutex();
  readonly #loaded = new Condition();
  #isClosed = false;

  running(key: string): Browser | undefined {
    return this.#running.get(key);
  }

  hasSession(session: number): boolean {
    return [...this.#running.values()].some(({ pid }) => pid === session);
  }

  /** `flags` are ignored if the browser is already running. */
  async ensure(desktop: Desktop, flags: string[] = []): Promise<Browser> {
    const { key } = desktop;
    const known = this.running(key);
    if (known) return known;
    await within(
      LOGINS_MS_MAX,
      this.#loaded.until(() => this.jars.isLoaded),
      () => {
        throw new ComputerError('provider-unavailable', "The User's logins have not come from the store yet.");
      },
    );
    return this.#mutex.run(async () => {
      if (this.#isClosed) throw invalidated('backendGeneration');
      const browser = this.running(key) ?? (await startBrowser(desktop, this.jars, flags));
      this.#running.set(key, browser);
      onAbort(browser.pipe.closed, () => this.#forget(key, browser));
      return browser;
    });
  }

  /** Takes in the logins from the store, and resolves to the stamp of that stored version. */
  async load(stored: Uint8Array | undefined): Promise<string> {
    const stamp = this.jars.load(stored);
    this.#loaded.notify();
    await this.#mutex.run(() => removeProfilesBut(this.jars.ids()));
    return stamp;
  }

  setShared(key: string, shared: boolean): Promise<void> {
    return this.#mutex.run(async () => {
      if (this.jars.isShared(key) === shared) return;
      await this.#closeThose((other) => other === key);
      this.jars.setShared(key, shared);
      await removeProfilesBut(this.jars.ids());
    });
  }

  clear(key: string | undefined, guard: Guard): Promise<void> {
    return this.#mutex.run(async () => {
      guard();
      await this.#closeThose((other) => this.jars.of(other) === this.jars.of(key));
      this.jars.clear(key);
      await removeProfilesBut(this.jars.ids());
    });
  }

  close(key: string): Promise<void> {
    return this.#mutex.run(() => this.#closeThose((other) => other === key));
  }

  /** After this, no browser can be started. */
  closeAll(): Promise<void> {
    this.#isClosed = true;
    return this.#mutex.run(() => this.#closeThose(() => true));
  }

  async #closeThose(matches: (key: string) => boolean): Promise<void> {
    const closing = [...this.#running].filter(([key]) => matches(key));
    for (const [key, browser] of closing) this.#forget(key, browser);
    await Promise.all(closing.map(([, browser]) => browser.close()));
  }

  #forget(key: string, browser: Browser): void {
    if (this.running(key) === browser) this.#running.delete(key);
  }
}
