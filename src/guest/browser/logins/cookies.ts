import { SECOND_MS } from '../../../base/units.js';
import type { Pipe } from '../pipe.js';
import type { Tabs } from '../tabs.js';
import { type Cookie, cookie, type Jar } from './jars.js';
import { type Changes, Replica } from './replica.js';
import { Superseded } from './superseded.js';

const LONG_AGO = 1;

/** Chromium drops the session cookies within this time of closing its last window. */
const CLEAN_UP_MS = 3 * SECOND_MS;

type Reported = Cookie & { session: boolean; partitionKeyOpaque?: boolean };

/** Keeps one browser's cookies in sync with a jar. Chromium has no event for cookie changes, so they are polled. */
export class CookieSync {
  readonly #pipe: Pipe;
  readonly #jar: Jar;
  #replica = new Replica<Cookie>();
  #networkPid?: number;
  #readAt = 0;
  readonly #tabs: Tabs;
  readonly #superseded = new Superseded();

  constructor({ pipe, tabs }: { pipe: Pipe; tabs: Tabs }, jar: Jar) {
    this.#tabs = tabs;
    this.#pipe = pipe;
    this.#jar = jar;
  }

  /** `onPublished` is called as soon as the jar has changed. */
  async exchange(onPublished: () => void): Promise<void> {
    const now = await this.#read();
    if (!this.#replica.hasReceived || this.#replica.missingFrom(now).length > 0) await this.#checkNetworkService();
    for (const [key, { expires = Infinity }] of this.#jar.cookies)
      if (expires * 1000 < Date.now()) this.#jar.cookies.delete(key);
    this.#disregardFalseChanges(now);
    const { published, due } = this.#replica.exchange(now, this.#jar.cookies);
    if (published) onPublished();
    if (due.size === 0) return;
    this.#superseded.note(due, now);
    try {
      await this.#write(due, now);
      this.#replica.confirm(due, await this.#read());
    } catch (error) {
      this.#replica = new Replica();
      throw error;
    }
  }

  #disregardFalseChanges(now: Map<string, Cookie>): void {
    const { cookies } = this.#jar;
    const mayHaveCleanedUp = this.#tabs.wasWindowlessSince(this.#readAt - CLEAN_UP_MS);
    this.#readAt = performance.now();
    const dropped = mayHaveCleanedUp ? this.#replica.missingFrom(now).filter((key) => !cookies.get(key)?.expires) : [];
    const late = [...now].filter(
      ([key, own]) => own.value !== cookies.get(key)?.value && this.#superseded.has(key, own),
    );
    for (const key of [...dropped, ...late.map(([key]) => key)]) this.#replica.disregard(key, now);
  }

  /**
   * Session cookies die with Chromium's network service. If that process has restarted, the replica is reset, so
   * that the loss is not published as a logout from every site.
   */
  async #checkNetworkService(): Promise<void> {
    const { processInfo } = await this.#pipe.send<{ processInfo: { type: string; id: number }[] }>(
      'SystemInfo.getProcessInfo',
    );
    const pid = processInfo.find(({ type }) => type.includes('NetworkService'))?.id;
    if (pid !== this.#networkPid) this.#replica = new Replica();
    this.#networkPid = pid;
  }

  async #read(): Promise<Map<string, Cookie>> {
    const { cookies } = await this.#pipe.send<{ cookies: Reported[] }>('Storage.getCookies');
    const entries = cookies
      .filter(({ partitionKeyOpaque }) => !partitionKeyOpaque)
      .map((one) => cookie.parse({ ...one, expires: one.session ? undefined : Math.round(one.expires ?? 0) }))
      .map((one) => [JSON.stringify([one.name, one.domain, one.path, one.partitionKey]), one] as const);
    return new Map(entries);
  }

  async #write(due: Changes<Cookie>, now: Map<string, Cookie>): Promise<void> {
    const cookies = [...due].flatMap(
      ([key, wanted]) => wanted ?? (now.has(key) ? { ...now.get(key), expires: LONG_AGO } : []),
    );
    const set = (some: object[]) => this.#pipe.send('Storage.setCookies', { cookies: some });
    // If Chromium refuses one cookie, the whole call fails. The cookies are then set one by one.
    await set(cookies).catch(() => Promise.allSettled(cookies.map((one) => set([one]))));
  }
}
