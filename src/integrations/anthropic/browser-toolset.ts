import {
  BetaAbstractBrowserToolset20260801,
  type BetaBrowserMemberResult,
  type BetaBrowserState,
  type BetaBrowserToolsetOptions,
  type BetaToolsetCallContext,
} from '@anthropic-ai/sdk/helpers/beta/toolsets';
import type {
  BetaBrowserMemberInput,
  BetaBrowserMemberName,
  BetaBrowserStateChange,
  BetaBrowserToolset20260801,
} from '@anthropic-ai/sdk/resources/beta';
import type { TenantHandle } from '../../client/index.js';
import type { Download } from '../../protocol/methods/browser.js';
import { conversationOf } from '../conversation.js';
import { type BrowserOptions, ModelBrowser } from '../model-browser.js';
import { browserMembers, entryOf } from './browser-members.js';
import { inTurn } from './runnable.js';

export type BrowserToolsetOptions = Omit<BetaBrowserToolsetOptions, 'browserState'> & BrowserOptions;

function changeOf({ id: download_id, url, state, path, receivedBytes, detail }: Download): BetaBrowserStateChange {
  if (state === 'running') return { type: 'download_started', download_id, url };
  if (state === 'failed') return { type: 'download_failed', download_id, url, error: detail };
  return { type: 'download_completed', download_id, url, path, size_bytes: receivedBytes };
}

/** Gives the tabs, and what has happened since the last time. */
function reporterOf(browser: ModelBrowser): (context: BetaToolsetCallContext) => Promise<BetaBrowserState> {
  let told: Set<string> | undefined;
  return async ({ signal }) => {
    const { tabs, downloads } = await browser.facts(signal ?? undefined);
    const opened = tabs.map(({ tabId }) => ({ type: 'tab_opened' as const, tab_id: tabId }));
    const keyOf = (change: BetaBrowserStateChange) =>
      `${change.type} ${'tab_id' in change ? change.tab_id : change.download_id}`;
    const all = [...opened, ...downloads.map(changeOf)];
    const news = all.filter((change) => (told ? !told.has(keyOf(change)) : change.type !== 'tab_opened'));
    told = new Set(all.map(keyOf));
    const dismissed = browser.takeDismissed().map((dialog) => ({ type: 'dialog_dismissed' as const, ...dialog }));
    return { tabs: tabs.map(entryOf), state_changes: [...news, ...dismissed] };
  };
}

/** `browser_toolset_20260801` on a Bot's browser. */
export class BrowserToolset extends BetaAbstractBrowserToolset20260801 {
  readonly #bot: TenantHandle;
  readonly #browser: ModelBrowser;

  constructor(bot: TenantHandle, { onDialog, ...options }: BrowserToolsetOptions = {}) {
    const browser = new ModelBrowser(bot, { onDialog });
    super({ ...options, browserState: reporterOf(browser) });
    this.#bot = bot;
    this.#browser = browser;
  }

  override toJSON(): BetaBrowserToolset20260801 {
    conversationOf(this.#bot).turns.noteRequest();
    return super.toJSON();
  }

  protected override execute(
    { signal }: BetaToolsetCallContext,
    name: BetaBrowserMemberName,
    input: BetaBrowserMemberInput,
  ): Promise<BetaBrowserMemberResult> {
    const call = { signal: signal ?? undefined, tabId: 'tab_id' in input ? input.tab_id : undefined };
    return inTurn(this.#bot, () => browserMembers[name](this.#browser, input as never, call));
  }
}
