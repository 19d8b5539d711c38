/** A Bot's browser for the vendors' toolsets, which have no tool for a dialog and ask for the tabs after each call. */
import type { TenantHandle } from '../client/index.js';
import { invalidField } from '../protocol/errors.js';
import type { BrowserPrompt, Tab } from '../protocol/methods/browser.js';
import type { BrowserActionInput } from '../protocol/methods/browser-actions.js';
import type { Params, Result } from '../protocol/methods.js';
import { type ModelSession, modelSessionAt } from './model-session.js';
import { base64Of, SHOWN_CHARACTERS_MAX } from './text.js';

export type Performed = Result<'browser.perform'>;
export type Question = NonNullable<Tab['dialog']> | BrowserPrompt;
export type DialogAnswer = Omit<Extract<BrowserActionInput, { type: 'dialog' }>, 'type'>;

export interface BrowserOptions {
  /** Answers a page's dialog, or a prompt of the browser's own. By default each is dismissed, and the model is told. */
  onDialog?(question: Question): DialogAnswer | Promise<DialogAnswer>;
}

export interface Call extends Pick<Params<'browser.perform'>, 'view' | 'timeoutMs' | 'maxCharacters'> {
  tabId?: string | null;
  signal?: AbortSignal;
}

/** A page that asks again and again is left with its question. */
const ANSWERS_MAX = 5;

const LOOKS = ['snapshot', 'screenshot', 'text'];

export class ModelBrowser {
  readonly modelSession: ModelSession;
  readonly #onDialog: NonNullable<BrowserOptions['onDialog']>;
  #last?: Performed;
  #dismissed: Question[] = [];

  constructor(bot: TenantHandle, { onDialog = () => ({ accept: false }) }: BrowserOptions) {
    this.modelSession = modelSessionAt(bot);
    this.#onDialog = onDialog;
  }

  async perform(
    given: BrowserActionInput | BrowserActionInput[],
    { tabId, signal, view = 'none', ...params }: Call,
  ): Promise<Performed> {
    const { call, lastSeen } = this.modelSession;
    const own = [given].flat();
    const isLook = own.every(({ type }) => LOOKS.includes(type));
    const expect = isLook ? undefined : lastSeen.pinForOthers();
    const actions = [...(tabId ? [{ type: 'selectTab' as const, tabId }] : []), ...own];
    const send = (what: Pick<Params<'browser.perform'>, 'action' | 'actions'>, pin = expect) =>
      call('browser.perform', { ...what, view, maxCharacters: SHOWN_CHARACTERS_MAX, ...params, expect: pin }, signal);
    const first = await send(actions.length === 1 ? { action: actions[0] } : { actions });
    let result = first;
    for (let count = 0; count < ANSWERS_MAX; count++) {
      const question = result.dialog ?? result.blockedBy;
      if (!question) break;
      const answer = await this.#onDialog(question);
      if (!answer.accept) this.#dismissed.push(question);
      const { backendGeneration, controlEpoch, displayId } = result.revision;
      result = await send({ action: { type: 'dialog', ...answer } }, { backendGeneration, controlEpoch, displayId });
    }
    this.#last = result;
    lastSeen.assume(result.revision, { hasPixels: false });
    if (isLook) lastSeen.show(result.revision, { hasPixels: false });
    return { ...result, text: first.text, image: first.image, httpStatus: first.httpStatus };
  }

  /** As of the last action, since the browser may now be a human's. */
  async facts(signal?: AbortSignal): Promise<Pick<Performed, 'tabs' | 'downloads'>> {
    const look = { action: { type: 'wait' as const, milliseconds: 0 }, view: 'none' as const };
    this.#last ??= await this.modelSession.call('browser.perform', look, signal).catch(() => undefined);
    return this.#last ?? { tabs: [], downloads: [] };
  }

  /** The dialogs that were dismissed since this was last asked. */
  takeDismissed(): { kind: string; message: string }[] {
    return this.#dismissed.splice(0).map((question) => ({
      kind: question.type,
      message: 'title' in question ? `${question.title} ${question.message}`.trim() : question.message,
    }));
  }

  async read(action: BrowserActionInput, call: Call): Promise<string> {
    const { text, accessibilitySnapshot, truncated, nextOffset, busy } = await this.perform(action, call);
    if (text === undefined && busy) return 'The page is busy.';
    const isCut = text === undefined ? nextOffset !== undefined : truncated;
    return `${(text ?? accessibilitySnapshot) || 'Nothing.'}${isCut ? '\n# Cut. Search the page, or read a part of it.' : ''}`;
  }

  /** A PNG in base64, of the viewport or of the region from `x0,y0` to `x1,y1`. */
  async picture(call: Call, corners?: number[]): Promise<string> {
    const [x = 0, y = 0, right = 0, bottom = 0] = corners?.map(Math.round) ?? [];
    const region = corners && { x, y, width: right - x, height: bottom - y };
    const { image } = await this.perform({ type: 'screenshot', region }, call);
    if (!image) throw invalidField('action', 'a dialog came before the screenshot; take another');
    return base64Of(image.bytes);
  }
}

export function wheelOf(direction: 'up' | 'down' | 'left' | 'right', pixels: number): { dx: number; dy: number } {
  const [x, y] = ({ up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0] } as const)[direction];
  return { dx: Math.round(x * pixels), dy: Math.round(y * pixels) };
}

/** Models often leave out the scheme. */
export function wholeUrl(url: string): string {
  if (/^[a-z][\w+.-]*:(?!\d+(\/|$))/i.test(url)) return url;
  return `${/^(localhost|127\.0\.0\.1)\b/.test(url) ? 'http' : 'https'}://${url}`;
}
