import { Mutex, onAbort } from '../../../base/async.js';
import { SECOND_MS } from '../../../base/units.js';
import type { HiddenPage } from '../hidden-page.js';
import type { Pipe } from '../pipe.js';
import type { Tabs } from '../tabs.js';
import { CookieSync } from './cookies.js';
import type { Jar, Jars } from './jars.js';
import { StorageSync } from './local-storage.js';

const LOOK_MS = SECOND_MS / 2;

/** Runs the exchanges between one browser and its jar: on a timer, and at once when a jar has changed. */
export class Sharing {
  readonly #cookies: CookieSync;
  readonly #storage: StorageSync;
  readonly #jars: Jars;
  readonly #closed: AbortSignal;
  readonly #mutex = new Mutex();
  #next?: Promise<void>;
  #isStopped = false;

  constructor(browser: { pipe: Pipe; tabs: Tabs; page: HiddenPage }, jars: Jars, jar: Jar) {
    this.#jars = jars;
    this.#closed = browser.pipe.closed;
    this.#cookies = new CookieSync(browser, jar);
    this.#storage = new StorageSync(browser, jar, () => jars.noteChange());
  }

  /** Resolves once the browser has the jar's cookies. */
  async start(): Promise<void> {
    await this.#storage.start();
    await this.#exchange({ thorough: false });
    const timer = setInterval(this.#soon, LOOK_MS);
    this.#jars.on('changed', this.#soon);
    onAbort(this.#closed, () => {
      clearInterval(timer);
      this.#jars.off('changed', this.#soon);
    });
  }

  /** Runs a last exchange. None may follow, because a closing browser drops its session cookies. */
  async stop(): Promise<void> {
    const last = this.#mutex.run(() => this.#exchange({ thorough: true }));
    this.#isStopped = true;
    await last.catch(() => {});
  }

  readonly #soon = (): void => {
    if (this.#isStopped) return;
    this.#next ??= this.#mutex.run(() => {
      this.#next = undefined;
      return this.#exchange({ thorough: false }).catch(() => {});
    });
  };

  async #exchange(options: { thorough: boolean }): Promise<void> {
    await this.#cookies.exchange(() => this.#jars.noteChange());
    await this.#storage.exchange(options);
  }
}
