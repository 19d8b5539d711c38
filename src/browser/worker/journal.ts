/** What a tab has logged and requested, since that was last read. */
import type { BrowserContext, Page, Request } from 'playwright-core';
import { Condition } from '../../base/async.js';

const ENTRIES_MAX = 200;
const ENTRY_CHARACTERS_MAX = 1000;
const NOTE_CHARACTERS = 50;
const URL_CHARACTERS_MAX = 300;

/** The kinds of request whose answers a page waits for to show something. */
const AWAITED = ['fetch', 'xhr', 'script', 'stylesheet', 'document'];

const LEFT = '# All above is from before the tab loaded another page.';

class Log {
  #entries: string[] = [];
  #dropped = 0;

  /** Parts what earlier pages have left from what follows. */
  noteLeaving(): void {
    if (this.#entries.length > 0 && this.#entries.at(-1) !== LEFT) this.add(LEFT);
  }

  add(entry: string): void {
    if (this.#entries.push(entry) <= ENTRIES_MAX) return;
    this.#entries.shift();
    this.#dropped++;
  }

  /** If not all fit, the newest are kept. */
  take(charactersMax: number): { text: string; truncated: boolean } {
    const all = this.#entries.splice(0);
    let room = charactersMax - NOTE_CHARACTERS;
    const lastUnfit = all.findLastIndex(({ length }) => {
      room -= length + 1;
      return room < 0;
    });
    const kept = all.slice(lastUnfit + 1);
    const dropped = this.#dropped + all.length - kept.length;
    this.#dropped = 0;
    const note = dropped > 0 ? [`# ${dropped} earlier entries are left out.`] : [];
    return { text: [...note, ...kept].join('\n').slice(0, charactersMax), truncated: dropped > 0 };
  }
}

const cut = (text: string, charactersMax: number) =>
  text.length > charactersMax ? `${text.slice(0, charactersMax).toWellFormed()}…` : text;

export class Journal {
  readonly console = new Log();
  readonly failures = new Log();
  readonly requests = new Log();
  /** The awaited requests that are under way, and when each began. */
  readonly pending = new Map<Request, number>();
  readonly changed = new Condition();

  say(level: string, message: string, url = '', line = 0): void {
    const source = url ? ` at ${cut(url, URL_CHARACTERS_MAX)}:${line + 1}` : '';
    this.console.add(`${level} ${JSON.stringify(cut(message, ENTRY_CHARACTERS_MAX))}${source}`);
  }

  begin(request: Request): void {
    if (request.isNavigationRequest() && !request.redirectedFrom() && !request.frame().parentFrame())
      for (const log of [this.console, this.failures, this.requests]) log.noteLeaving();
    if (AWAITED.includes(request.resourceType())) this.pending.set(request, performance.now());
  }

  note(request: Request, outcome: string | number): void {
    const entry = `${outcome} ${request.method()} ${cut(request.url(), URL_CHARACTERS_MAX)} (${request.resourceType()})`;
    this.requests.add(entry);
    if (typeof outcome === 'string' || outcome >= 400) this.failures.add(entry);
  }

  end(request: Request): void {
    this.pending.delete(request);
    this.changed.notify();
  }

  isWaitingSince(time: number): boolean {
    return [...this.pending.values()].some((began) => began >= time);
  }
}

/** Listens to the context, since a page replays its earlier messages before Playwright announces it. */
export function keepJournals(context: BrowserContext): (page: Page) => Journal {
  const journals = new WeakMap<Page, Journal>();
  const of = (page: Page) => journals.get(page) ?? (journals.set(page, new Journal()).get(page) as Journal);
  const ofRequest = (request: Request) => {
    try {
      return of(request.frame().page());
    } catch {
      // It is a service worker's request, or the first of a popup.
      return undefined;
    }
  };
  context.on('console', (message) => {
    const [page, { url, lineNumber }] = [message.page(), message.location()];
    if (page) of(page).say(message.type(), message.text(), url, lineNumber);
    for (const handle of message.args()) handle.dispose().catch(() => {});
  });
  context.on('weberror', (event) => {
    const [page, { stack, message }] = [event.page(), event.error()];
    if (page) of(page).say('uncaught', stack || message);
  });
  context.on('request', (request) => ofRequest(request)?.begin(request));
  context.on('response', (response) => ofRequest(response.request())?.note(response.request(), response.status()));
  context.on('requestfinished', (request) => ofRequest(request)?.end(request));
  context.on('requestfailed', (request) => {
    ofRequest(request)?.note(request, request.failure()?.errorText ?? 'failed');
    ofRequest(request)?.end(request);
  });
  return of;
}
