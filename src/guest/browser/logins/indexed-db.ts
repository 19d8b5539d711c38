import { Mutex, onAbort } from '../../../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../../base/units.js';
import type { HiddenPage } from '../hidden-page.js';
import type { Pipe } from '../pipe.js';
import { originOf, type Tabs, type TargetInfo } from '../tabs.js';
import { KEY_BUCKET } from './database-calls.js';
import { DatabaseReplica, hasDatabases } from './database-replica.js';
import { DatabaseView } from './database-view.js';
import type { Jar } from './jars.js';

/** After an exchange has failed, the next waits this long. The wait doubles with each further failure. */
const RETRY_MS = SECOND_MS / 2;
const RETRY_MS_MAX = MINUTE_MS;

interface Known {
  view: DatabaseView;
  replica: DatabaseReplica;
  mutex: Mutex;
  /** The sessions of the tabs that report this origin's changes. */
  tracking: Set<string>;
  failures: number;
  retryAt: number;
}

const running = new Set<DatabaseSync>();

/** Keeps one browser's IndexedDB in sync with a jar, for the origins that the browser has opened in a tab. */
export class DatabaseSync {
  readonly #browser: { pipe: Pipe; tabs: Tabs; page: HiddenPage; profile: string };
  readonly #jar: Jar;
  readonly #onPublished: () => void;
  readonly #origins = new Map<string, Known>();

  constructor(
    browser: { pipe: Pipe; tabs: Tabs; page: HiddenPage; profile: string },
    jar: Jar,
    onPublished: () => void,
  ) {
    const { pipe } = browser;
    this.#browser = browser;
    this.#jar = jar;
    this.#onPublished = onPublished;
    running.add(this);
    onAbort(pipe.closed, () => running.delete(this));
    pipe.on<{ origin: string }>('Storage.indexedDBListUpdated', ({ origin }) =>
      this.#origins.get(origin)?.view.doubtAll('count'),
    );
    pipe.on<{ origin: string; databaseName: string; objectStoreName: string }>(
      'Storage.indexedDBContentUpdated',
      ({ origin, databaseName, objectStoreName }) =>
        databaseName === KEY_BUCKET || this.#origins.get(origin)?.view.doubtStore(databaseName, objectStoreName),
    );
    // A service worker can load a page without a request.
    pipe.on<{ targetInfo: TargetInfo }>('Target.targetInfoChanged', ({ targetInfo }) => {
      const origin = originOf(targetInfo.url);
      return origin && this.#track(targetInfo.targetId, origin);
    });
    pipe.on<{ sessionId: string }>('Target.detachedFromTarget', ({ sessionId }) => {
      for (const { tracking } of this.#origins.values()) tracking.delete(sessionId);
    });
  }

  /** Resolves once this browser has whatever the jar's other browsers have written for the origin until now. */
  async beforeLoad(tabId: string, origin: string): Promise<void> {
    this.#track(tabId, origin).catch(() => {});
    const others = [...running].filter((other) => other !== this && other.#jar === this.#jar);
    const hasNews = ({ view, retryAt }: Known) => view.isStale(true) && retryAt <= performance.now();
    await Promise.all(others.map((other) => other.#exchangeIf(origin, true, hasNews)));
    await this.#exchangeIf(origin, false, ({ replica }) => replica.isBehind || replica.isOwed);
  }

  /** With `eager`, stores that are resting are read too. */
  async exchange({ eager }: { eager: boolean }): Promise<void> {
    const isDue = ({ view, replica, retryAt }: Known) =>
      (view.isStale(eager) || replica.isBehind) && (eager || retryAt <= performance.now());
    for (const [origin, known] of [...this.#origins]) if (isDue(known)) await this.#exchangeIf(origin, eager, isDue);
  }

  /** Chromium reports an origin's changes only to a tab's session that has asked for them. */
  async #track(tabId: string, origin: string): Promise<void> {
    const { pipe, tabs, profile } = this.#browser;
    const sessionId = tabs.sessionOf(tabId);
    if (!sessionId) return;
    const { view, tracking } = this.#meet(origin);
    if (tracking.has(sessionId)) return;
    await pipe.send('Storage.trackIndexedDBForOrigin', { origin }, { sessionId });
    if (tracking.size === 0 && hasDatabases(profile, origin)) view.doubtAll('records');
    tracking.add(sessionId);
  }

  #meet(origin: string): Known {
    const { page, profile } = this.#browser;
    let known = this.#origins.get(origin);
    if (!known) {
      const view = new DatabaseView(page, profile, origin);
      const replica = new DatabaseReplica(view, this.#jar, profile, origin);
      known = { view, replica, mutex: new Mutex(), tracking: new Set(), failures: 0, retryAt: 0 };
      this.#origins.set(origin, known);
    }
    return known;
  }

  /** Waits for an exchange that is under way, and only then asks whether another is due. */
  async #exchangeIf(origin: string, eager: boolean, isDue: (known: Known) => boolean): Promise<void> {
    const known = this.#origins.get(origin);
    const isInUse = () => this.#browser.tabs.list().some(({ url }) => originOf(url) === origin);
    await known?.mutex.run(async () => {
      if (!isDue(known)) return;
      const hasWorked = await known.replica.exchange({ eager, isInUse, onPublished: this.#onPublished }).then(
        () => known.view.blocked.size === 0,
        () => false,
      );
      if (!hasWorked) known.view.doubtAll('records');
      known.retryAt = hasWorked ? 0 : performance.now() + Math.min(RETRY_MS * 2 ** known.failures, RETRY_MS_MAX);
      known.failures = hasWorked ? 0 : known.failures + 1;
    });
  }
}
