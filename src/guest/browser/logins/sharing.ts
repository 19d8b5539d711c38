import { Mutex, onAbort, within } from '../../../base/async.js';
import { SECOND_MS } from '../../../base/units.js';
import type { HiddenPage } from '../hidden-page.js';
import type { Pipe } from '../pipe.js';
import { originOf, type Tabs } from '../tabs.js';
import { CookieSync } from './cookies.js';
import { DatabaseSync } from './indexed-db.js';
import type { Jar, Jars } from './jars.js';
import { StorageSync } from './local-storage.js';

const LOOK_MS = SECOND_MS / 2;

/** A page's load waits no longer than this for its origin's IndexedDB. */
const LOAD_MS_MAX = 10 * SECOND_MS;

/**
 * Runs the exchanges between one browser and its jar: on a timer, at once when a jar has changed, and before a page
 * loads.
 */
export class Sharing {
  readonly #cookies: CookieSync;
  readonly #storage: StorageSync;
  readonly #databases: DatabaseSync;
  readonly #jars: Jars;
  readonly #pipe: Pipe;
  readonly #mutex = new Mutex();
  #next?: Promise<void>;
  #databaseExchange?: Promise<void>;
  #isStopped = false;

  constructor(browser: { pipe: Pipe; tabs: Tabs; page: HiddenPage; profile: string }, jars: Jars, jar: Jar) {
    this.#jars = jars;
    this.#pipe = browser.pipe;
    this.#cookies = new CookieSync(browser, jar);
    this.#storage = new StorageSync(browser, jar, () => jars.noteChange());
    this.#databases = new DatabaseSync(browser, jar, () => jars.noteChange());
    this.#pipe.on<{ requestId: string; frameId: string; request: { url: string } }>(
      'Fetch.requestPaused',
      async ({ requestId, frameId, request }, sessionId) => {
        if (sessionId) return;
        const origin = browser.tabs.has(frameId) ? originOf(request.url) : undefined;
        if (origin) {
          const databases = within(LOAD_MS_MAX, this.#databases.beforeLoad(frameId, origin), () => {});
          await Promise.all([this.#storage.beforeLoad(origin), databases]);
        }
        await this.#pipe.send('Fetch.continueRequest', { requestId });
      },
    );
  }

  /** Resolves once the browser has the jar's cookies. */
  async start(): Promise<void> {
    await this.#pipe.send('Fetch.enable', { patterns: [{ resourceType: 'Document' }] });
    await this.#exchange({ thorough: false });
    const timer = setInterval(this.#soon, LOOK_MS);
    this.#jars.on('changed', this.#soon);
    onAbort(this.#pipe.closed, () => {
      clearInterval(timer);
      this.#jars.off('changed', this.#soon);
    });
  }

  /** Runs a last exchange. None may follow, because a closing browser drops its session cookies. */
  async stop(): Promise<void> {
    const last = this.#mutex.run(() => this.#exchange({ thorough: true }));
    this.#isStopped = true;
    await last.catch(() => {});
    // A large cache can use up the time that is left, so the stores that are quick to read come first.
    for (const eager of [false, true]) await this.#databases.exchange({ eager });
  }

  readonly #soon = (): void => {
    if (this.#isStopped) return;
    // Cookies do not wait for this, since a database can be slow to read.
    this.#databaseExchange ??= this.#databases.exchange({ eager: false }).then(() => {
      this.#databaseExchange = undefined;
    });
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
