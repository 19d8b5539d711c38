/** The browser's own prompts: what stands between a Bot and the page, and how it is answered. */
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError, invalidField, messageOf } from '../../protocol/errors.js';
import type { BrowserPrompt } from '../../protocol/methods/browser.js';
import type { PromptAnswer } from '../../wire/browser.js';
import type { Step } from '../../wire/input.js';
import { keysymsOfChord, keysymsOfText } from '../../wire/keysyms.js';
import type { Desktop } from '../desktop/desktop.js';
import type { Turn } from '../gate.js';
import { ANY_TARGET } from '../input/target-check.js';
import { activate, describe, focusOf, managedWindows } from '../x/windows.js';
import type { Pipe } from './pipe.js';
import { clipped, type Tabs } from './tabs.js';
import { type Part, ViewsPrompts } from './views-prompts.js';

const POLL_MS = 50;

/** How long a prompt that has been announced may take to appear, and one that has been answered to go. */
const CHANGE_MS_MAX = 5 * SECOND_MS;

/** Chromium ignores a click on a prompt that has only just appeared. */
const RETRY_MS = 600;

const WEB_SCHEMES = /^(https?|about|data|blob|file|javascript|chrome[\w-]*):/;

interface Found {
  prompt: BrowserPrompt;
  isBubble?: boolean;
  /** Tells this prompt from the next. */
  identity: string;
  windowId?: number;
  parts?: Part[];
}

const chord = (keys: string): Step => ({ type: 'chord', keysyms: keysymsOfChord(keys), repeat: 1, holdMs: 0 });

function typing(field: string, text = ''): Step {
  try {
    if (/[\t\r\n]/.test(text)) throw new Error('must be one line');
    return { type: 'type', keysyms: keysymsOfText(text) };
  } catch (error) {
    throw invalidField(`action.${field}`, messageOf(error));
  }
}

export class Prompts {
  readonly #pipe: Pipe;
  readonly #tabs: Tabs;
  readonly #desktop: Desktop;
  readonly #pid: number;
  readonly #views: ViewsPrompts;
  #chooser?: { sessionId?: string; backendNodeId?: number; isMultiple: boolean; askedAt: number };
  #expectsDialog = false;

  constructor(pipe: Pipe, tabs: Tabs, desktop: Desktop, pid: number) {
    this.#pipe = pipe;
    this.#tabs = tabs;
    this.#desktop = desktop;
    this.#pid = pid;
    this.#views = new ViewsPrompts(desktop.accessibility, pid);
    pipe.on<{ mode: string; backendNodeId?: number }>(
      'Page.fileChooserOpened',
      ({ mode, backendNodeId }, sessionId) => {
        this.#chooser = { sessionId, backendNodeId, isMultiple: mode === 'selectMultiple', askedAt: performance.now() };
      },
    );
    pipe.on<{ url: string }>('Page.frameRequestedNavigation', ({ url }) => {
      this.#expectsDialog ||= !WEB_SCHEMES.test(url);
    });
  }

  /** A chooser that a client has intercepted never appears. */
  forgetChooser(): void {
    this.#chooser = undefined;
  }

  async current(): Promise<{ blockedBy?: BrowserPrompt; isBubble?: boolean }> {
    const chooser = this.#chooser;
    let found = await this.#find();
    for (; !found && chooser && performance.now() < chooser.askedAt + CHANGE_MS_MAX; found = await this.#find())
      await delay(POLL_MS);
    if (chooser) chooser.askedAt = -Infinity;
    return { blockedBy: found?.prompt, isBubble: found?.isBubble };
  }

  async untilBlocked(signal: AbortSignal): Promise<void> {
    for (let found = await this.#find(); !found || found.isBubble; found = await this.#find())
      await delay(5 * POLL_MS, signal);
  }

  async answer(answer: PromptAnswer, turn: Turn): Promise<void> {
    const found = await this.#find();
    if (!found) throw new ComputerError('not-found', 'No dialog is open in this tab.');
    const send = await this.#senderOf(found, answer, turn);
    for (let sentAt = -Infinity, deadline = performance.now() + CHANGE_MS_MAX; ; await delay(POLL_MS, turn.signal)) {
      if (sentAt > 0 && (await this.#find())?.identity !== found.identity) break;
      if (performance.now() > deadline)
        throw new ComputerError(
          'conflict',
          `The prompt ${JSON.stringify(found.prompt.title)} did not take the answer.`,
        );
      const isRepeatable = found.prompt.type === 'other' && found.parts !== undefined;
      if (sentAt > 0 && !(isRepeatable && performance.now() > sentAt + RETRY_MS)) continue;
      turn.guard();
      await send();
      sentAt = performance.now();
    }
    // Saving goes on in a file chooser.
    if (found.prompt.type === 'print' && answer.accept)
      this.#chooser = { isMultiple: false, askedAt: performance.now() };
  }

  async #senderOf(
    { prompt, windowId, parts = [] }: Found,
    { accept, button, text, paths, username, password }: PromptAnswer,
    turn: Turn,
  ): Promise<() => Promise<unknown>> {
    const keys = (...steps: Step[]) => this.#press(windowId, steps, turn);
    const buttons = parts.filter(({ role }) => role === 'button');
    const choices = `one of ${prompt.buttons.map((name) => JSON.stringify(name)).join(', ')}`;
    if (button !== undefined) {
      const named = buttons.find(({ name }) => name.toLowerCase() === button.trim().toLowerCase());
      if (!named)
        throw invalidField('action.button', buttons.length > 0 ? `must be ${choices}` : 'this prompt has none');
      return () => named.object.call('Action', 'DoAction', 'i', 0).catch(() => {});
    }
    if (prompt.type === 'print') return () => this.#tabs.answerPrint(accept);
    const focus = (part?: Part) => part?.object.call('Component', 'GrabFocus').catch(() => {});
    if (!accept) return async () => [await focus(buttons.at(-1)), await keys(chord('Escape'))];
    if (prompt.type === 'signIn') {
      if (username === undefined || password === undefined)
        throw invalidField('action', 'this prompt needs `username` and `password`');
      const steps = [
        chord('ctrl+a'),
        typing('username', username),
        chord('Tab'),
        chord('ctrl+a'),
        typing('password', password),
      ];
      return async () => [
        await focus(parts.find(({ role }) => role === 'textbox')),
        await keys(...steps, chord('Return')),
      ];
    }
    if (windowId === undefined) throw invalidField('action.button', `this prompt needs ${choices}`);
    if (paths && paths.length > 1) {
      const { sessionId, backendNodeId, isMultiple } = this.#chooser ?? {};
      if (!isMultiple || !backendNodeId) throw invalidField('action.paths', 'this chooser takes only one file');
      const set = () => this.#pipe.send('DOM.setFileInputFiles', { files: paths, backendNodeId }, { sessionId });
      return async () => [await set(), await keys(chord('Escape'))];
    }
    const path = paths?.[0] ?? text;
    if (path === undefined || prompt.type !== 'fileChooser') return () => keys(chord('Return'));
    const steps = [chord('ctrl+l'), chord('ctrl+a'), typing(paths ? 'paths' : 'text', path), chord('Delete')];
    return () => keys(...steps).then(() => keys(chord('Return')));
  }

  /** The keys go to the window, or else to the browser's topmost. */
  async #press(windowId: number | undefined, steps: Step[], turn: Turn): Promise<void> {
    const { x, windowManager, inputRunner, hold } = this.#desktop;
    await activate(x, windowManager, windowId ?? (await this.#windows()).at(-1)?.info.windowId ?? 0, turn);
    const settle = { quietMs: 100, timeoutMs: SECOND_MS };
    await inputRunner.act({ steps, settle }, turn, hold.targetCheck ?? ANY_TARGET);
  }

  async #windows() {
    const { x } = this.#desktop;
    const all = await Promise.all((await managedWindows(x)).map((window) => describe(x, window)));
    return all.flatMap((window) => (window?.info.pid === this.#pid ? window : []));
  }

  /** A page that has just been loaded or raised lacks the focus for a moment, so it is asked twice. */
  async #lacksFocus(): Promise<boolean> {
    const lacks = async () => {
      const { pid, transientFor } = (await focusOf(this.#desktop.x))?.window ?? {};
      return pid === this.#pid && !transientFor && this.#tabs.lacksFocus();
    };
    return (await lacks()) && delay(POLL_MS).then(lacks);
  }

  async #find(): Promise<Found | undefined> {
    if (this.#tabs.hasDialog) return undefined;
    const { isPrinting } = this.#tabs;
    const [windows, views] = await Promise.all([
      this.#windows(),
      // A browser whose tree cannot be read still has its pages.
      isPrinting
        ? undefined
        : this.#views.current(this.#expectsDialog, () => this.#lacksFocus()).catch(() => undefined),
    ]);
    // The choosers are GTK's windows, and Chromium's own have the profile in their class.
    const chooser = windows.findLast(({ info, instance }) => info.transientFor && !instance.includes('('))?.info;
    if (chooser) {
      const { windowId, title } = chooser;
      const message = title ? '' : 'The chooser asks for confirmation, as it does before it replaces a file.';
      return {
        prompt: { type: title ? 'fileChooser' : 'other', title, message, buttons: [] },
        identity: `${windowId}`,
        windowId,
      };
    }
    if (isPrinting) return { prompt: { type: 'print', title: 'Print', message: '', buttons: [] }, identity: 'print' };
    if (!views) return undefined;
    const { title, parts, isBubble } = views;
    const namesOf = (...roles: string[]) =>
      parts.flatMap(({ role, name }) => (roles.includes(role) && name ? name : []));
    const labels = [title, ...namesOf('textbox', 'password')];
    const prompt: BrowserPrompt = {
      type:
        parts.some(({ role }) => role === 'password') && parts.some(({ role }) => role === 'textbox')
          ? 'signIn'
          : 'other',
      title: clipped(title),
      message: clipped(
        namesOf('text', 'cell')
          .filter((words) => !labels.includes(words))
          .join('\n'),
      ),
      buttons: namesOf('button')
        .slice(0, 20)
        .map((name) => name.slice(0, 200).toWellFormed()),
    };
    return { prompt, isBubble, parts, identity: parts.map(({ object }) => object.id).join() };
  }
}
