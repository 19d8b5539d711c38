import { Condition, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { TABS_MAX, URL_CHARACTERS_MAX } from '../../protocol/limits.js';
import type { Tab } from '../../protocol/methods/browser.js';
import type { TabCommand } from '../../wire/browser.js';
import type { Guard } from '../gate.js';
import type { Pipe } from './pipe.js';

/** A page that does not report its visibility within this time is assumed to be unchanged. */
const VISIBILITY_MS_MAX = 200;
const CHANGE_MS_MAX = 5 * SECOND_MS;

export interface TargetInfo {
  targetId: string;
  type: string;
  subtype?: string;
  url: string;
  title: string;
  openerId?: string;
  browserContextId?: string;
}

interface Tracked extends Pick<Tab, 'crashed' | 'dialog'> {
  info: TargetInfo;
  sessionId: string;
}

const isPreview = ({ url }: TargetInfo) => url.startsWith('chrome://print');

export function clipped(text: string): string {
  return text.slice(0, URL_CHARACTERS_MAX).toWellFormed();
}

export function originOf(url: string): string | undefined {
  return /^https?:/.test(url) && URL.canParse(url) ? new URL(url).origin : undefined;
}

/** A browser's tabs, tracked from their creation, so a dialog or crash is known even if no client was connected. */
export class Tabs {
  readonly #pipe: Pipe;
  readonly #tabs = new Map<string, Tracked>();
  readonly #changed = new Condition();
  #current?: string;
  #ownContextId?: string;
  #windowlessAt = -Infinity;
  /** The print preview is a page too, but no tab. */
  #preview?: { targetId: string; tabId?: string };

  constructor(pipe: Pipe) {
    this.#pipe = pipe;
    const update = (tab: Tracked | undefined, fields: Partial<Tracked>) => {
      if (tab) Object.assign(tab, fields);
      this.#changed.notify();
    };
    pipe.on<{ sessionId: string; targetInfo: TargetInfo }>('Target.attachedToTarget', (event) => this.#add(event));
    pipe.on<{ targetId: string }>('Target.targetDestroyed', ({ targetId }) => this.#remove(targetId));
    for (const event of ['Target.targetCreated', 'Target.targetInfoChanged']) {
      pipe.on<{ targetInfo: TargetInfo }>(event, ({ targetInfo: info }) => {
        if (isPreview(info)) this.#preview ??= { targetId: info.targetId, tabId: this.#current };
        update(this.#tabs.get(info.targetId), { info });
      });
    }
    pipe.on('Inspector.targetCrashed', (_, session) =>
      update(this.#ofSession(session), { crashed: true, dialog: undefined }),
    );
    pipe.on('Inspector.targetReloadedAfterCrash', (_, session) => update(this.#ofSession(session), { crashed: false }));
    pipe.on('Page.javascriptDialogClosed', (_, session) => update(this.#ofSession(session), { dialog: undefined }));
    pipe.on<{ type: 'alert'; message: string; defaultPrompt?: string }>(
      'Page.javascriptDialogOpening',
      (event, session) => {
        const defaultText = event.defaultPrompt ? clipped(event.defaultPrompt) : undefined;
        update(this.#ofSession(session), {
          dialog: { type: event.type, message: clipped(event.message), defaultText },
        });
      },
    );
  }

  async start(): Promise<void> {
    const filter = [{ type: 'page' }];
    this.#ownContextId = (
      await this.#pipe.send<{ defaultBrowserContextId?: string }>('Target.getBrowserContexts')
    ).defaultBrowserContextId;
    // The print preview begins as a target of no known type.
    await this.#pipe.send('Target.setDiscoverTargets', { discover: true, filter: [...filter, { type: 'other' }] });
    await this.#pipe.send('Target.setAutoAttach', {
      autoAttach: true,
      waitForDebuggerOnStart: true,
      flatten: true,
      filter,
    });
  }

  get current(): { url: string; title: string; sessionId: string } {
    const { info, sessionId } = this.#get();
    return { ...info, sessionId };
  }

  get sessionIds(): string[] {
    return [...this.#tabs.values()].slice(0, TABS_MAX).map(({ sessionId }) => sessionId);
  }

  get hasDialog(): boolean {
    return this.#tabs.get(this.#current ?? '')?.dialog !== undefined;
  }

  get isPrinting(): boolean {
    return this.#preview !== undefined && this.#preview.tabId === this.#current;
  }

  /** Presses one of the preview's own buttons. To accept saves a PDF. */
  async answerPrint(accept: boolean): Promise<void> {
    const { targetId } = this.#preview ?? {};
    const { sessionId } = await this.#pipe.send<{ sessionId: string }>('Target.attachToTarget', {
      targetId,
      flatten: true,
    });
    const expression = `new Promise((resolve) => { const poll = setInterval(() => {
      const find = (root) => root.querySelector('${accept ? '.action-button' : '.cancel-button'}') ??
        [...root.querySelectorAll('*')].map(({ shadowRoot }) => shadowRoot && find(shadowRoot)).find(Boolean);
      const button = find(document.querySelector('print-preview-app')?.shadowRoot?.querySelector('#sidebar')?.shadowRoot ?? document.head);
      if (button && !button.disabled) resolve([clearInterval(poll), setTimeout(() => button.click())]);
    }, 50); })`;
    await this.#pipe.send('Runtime.evaluate', { expression, awaitPromise: true }, { sessionId });
  }

  /** Whether a person sees the page, and yet keys would not go to it. */
  async lacksFocus(): Promise<boolean> {
    const tab = this.#get();
    const expression = "document.visibilityState === 'visible' && !document.hasFocus()";
    return !/^(about|chrome[\w-]*):/.test(tab.info.url) && (await this.#evaluate(tab, expression)) === true;
  }

  has(targetId: string): boolean {
    return this.#tabs.has(targetId);
  }

  sessionOf(targetId: string): string | undefined {
    return this.#tabs.get(targetId)?.sessionId;
  }

  /** Whether the profile has been without a window at any moment since `time`. Incognito windows do not count. */
  wasWindowlessSince(time: number): boolean {
    const isOwn = ({ info }: Tracked) => info.browserContextId === (this.#ownContextId ?? info.browserContextId);
    return this.#windowlessAt > time || ![...this.#tabs.values()].some(isOwn);
  }

  list(): Tab[] {
    const all = [...this.#tabs.values()].map(({ info: { targetId, url, title }, crashed, dialog }) => ({
      ...{ tabId: targetId, url: clipped(url), title: clipped(title) },
      ...{ current: targetId === this.#current, crashed, dialog },
    }));
    return all.filter(({ current }, index) => current || index < TABS_MAX - 1);
  }

  /** Chromium sends an event for a new URL, but not for a new title. */
  async refreshTitles(): Promise<void> {
    // With a single tab, the host reads the title along with the page's snapshot.
    if (this.#tabs.size === 1 && !this.#get().dialog && !this.isPrinting) return;
    const { targetInfos } = await this.#pipe.send<{ targetInfos: TargetInfo[] }>('Target.getTargets');
    for (const { targetId, title } of targetInfos) Object.assign(this.#tabs.get(targetId)?.info ?? {}, { title });
  }

  /** Ensures that there is a current tab, and that a person looking at the screen would see that tab. */
  async settle(guard: Guard): Promise<void> {
    if (this.#tabs.size === 0) await this.#open(guard);
    const current = this.#get();
    if (this.#tabs.size === 1 || current.dialog || this.isPrinting || (await this.#visibilityOf(current)) !== 'hidden')
      return;
    const others = [...this.#tabs.values()].filter((tab) => tab !== current);
    const states = await Promise.all(others.map((tab) => this.#visibilityOf(tab)));
    const visible = others[states.lastIndexOf('visible')]?.info.targetId;
    if (visible && this.has(visible)) this.#current = visible;
  }

  async perform(command: TabCommand, guard: Guard): Promise<void> {
    if (command.type === 'newTab') return this.#open(guard);
    const tab = this.#get('tabId' in command ? command.tabId : undefined);
    const { targetId } = tab.info;
    if (command.type === 'replaceTab' || (command.type === 'closeTab' && this.#tabs.size === 1))
      await this.#open(guard);
    guard();
    if (command.type === 'selectTab') {
      await this.#pipe.send('Target.activateTarget', { targetId });
      this.#current = targetId;
    } else if (command.type === 'dialog') {
      const { dialog, sessionId } = tab;
      if (!dialog) throw new ComputerError('not-found', 'No dialog is open in this tab.');
      const answer = { accept: command.accept, promptText: command.text ?? dialog.defaultText };
      await this.#pipe.send('Page.handleJavaScriptDialog', answer, { sessionId });
      await this.#until(() => tab.dialog !== dialog);
    } else {
      await this.#pipe.send('Target.closeTarget', { targetId });
      await this.#until(() => !this.has(targetId));
    }
  }

  async #open(guard: Guard): Promise<void> {
    guard();
    const { targetId } = await this.#pipe.send<{ targetId: string }>('Target.createTarget', { url: 'about:blank' });
    await this.#until(() => this.has(targetId));
  }

  async #add({ sessionId, targetInfo: info }: { sessionId: string; targetInfo: TargetInfo }): Promise<void> {
    if (info.type !== 'page') return;
    if (!info.subtype && !isPreview(info) && !info.url.startsWith('devtools://')) {
      this.#tabs.set(info.targetId, { info, sessionId, crashed: false });
      this.#current = info.targetId;
      this.#changed.notify();
    }
    const methods = ['Page.enable', 'Inspector.enable', 'DOMStorage.enable', 'Runtime.runIfWaitingForDebugger'];
    const paramsOf = (method: string) => (method === 'Page.enable' ? { enableFileChooserOpenedEvent: true } : {});
    await Promise.all(methods.map((method) => this.#pipe.send(method, paramsOf(method), { sessionId })));
  }

  #remove(targetId: string): void {
    if (this.#preview?.targetId === targetId) this.#preview = undefined;
    const opener = this.#tabs.get(targetId)?.info.openerId;
    this.#tabs.delete(targetId);
    if (this.wasWindowlessSince(Infinity)) this.#windowlessAt = performance.now();
    if (this.#current === targetId) this.#current = opener && this.has(opener) ? opener : [...this.#tabs.keys()].at(-1);
    this.#changed.notify();
  }

  #get(targetId = this.#current): Tracked {
    const tab = this.#tabs.get(targetId ?? '');
    if (!tab) throw new ComputerError('not-found', 'There is no such tab.', { hint: 'Each answer lists the `tabs`.' });
    return tab;
  }

  #ofSession(sessionId: string | undefined): Tracked | undefined {
    return [...this.#tabs.values()].find((tab) => tab.sessionId === sessionId);
  }

  #visibilityOf(tab: Tracked): Promise<unknown> {
    return this.#evaluate(tab, 'document.visibilityState');
  }

  #evaluate({ sessionId }: Tracked, expression: string): Promise<unknown> {
    const options = { sessionId, timeoutMs: VISIBILITY_MS_MAX };
    return this.#pipe.send<{ result: { value: unknown } }>('Runtime.evaluate', { expression }, options).then(
      ({ result }) => result.value,
      () => undefined,
    );
  }

  async #until(holds: () => boolean): Promise<void> {
    await within(CHANGE_MS_MAX, this.#changed.until(holds), () => {});
  }
}
