/** The members of `browser_toolset_20260801`, as browser actions. */
import type { BetaBrowserMemberResult } from '@anthropic-ai/sdk/helpers/beta/toolsets';
import type * as Api from '@anthropic-ai/sdk/resources/beta';
import { SECOND_MS } from '../../base/units.js';
import { invalidField } from '../../protocol/errors.js';
import type { Tab } from '../../protocol/methods/browser.js';
import type { BrowserActionInput } from '../../protocol/methods/browser-actions.js';
import { type Call, type ModelBrowser, wheelOf, wholeUrl } from '../model-browser.js';

const PIXELS_PER_NOTCH = 100;
const WAIT_MS_MAX = 30 * SECOND_MS;

type Member<Input> = (browser: ModelBrowser, input: Input, call: Call) => Promise<BetaBrowserMemberResult>;
type Targeted = { target: Api.BetaBrowserClickTarget };

export const entryOf = ({ tabId, title, url, current }: Tab) => ({ tab_id: tabId, title, url, active: current });

const spotOf = (target: Api.BetaBrowserClickTarget) =>
  target.type === 'ref' ? { ref: target.ref } : { x: target.x, y: target.y };

const millisecondsOf = (seconds: number) => Math.min(Math.round(seconds * SECOND_MS), WAIT_MS_MAX);

function acting<Input>(actionOf: (input: Input) => BrowserActionInput | BrowserActionInput[]): Member<Input> {
  return (browser, input, call) => browser.perform(actionOf(input), call).then(() => undefined);
}

function reading<Input>(actionOf: (input: Input) => BrowserActionInput): Member<Input> {
  return (browser, input, call) => browser.read(actionOf(input), call);
}

const clicking = (button: 'left' | 'middle' | 'right', count = 1) =>
  acting<Api.BetaBrowserLeftClickInput>(({ target, modifiers }) => ({
    ...{ type: 'click', button, count, ...spotOf(target) },
    modifiers: modifiers ? modifiers.split('+') : [],
  }));

const hover = acting<Targeted>(({ target }) => ({ type: 'hover', ...spotOf(target) }));
const pressing = (down: boolean) => acting<Targeted>(({ target }) => ({ type: 'mouse', down, ...spotOf(target) }));

const shown = async (picture: Promise<string>) => ({ data: await picture, mediaType: 'image/png' as const });

async function currentAfter(browser: ModelBrowser, action: BrowserActionInput, { signal }: Call) {
  return (await browser.perform(action, { signal })).tabs.filter(({ current }) => current).map(entryOf)[0];
}

export const browserMembers: Record<Api.BetaBrowserMemberName, Member<never>> = {
  async navigate(browser, { url }: Api.BetaBrowserNavigateInput, call) {
    const isStep = url === 'back' || url === 'forward' || url === 'reload';
    const landed = await browser.perform(isStep ? { type: url } : { type: 'navigate', url: wholeUrl(url) }, call);
    return { url: landed.url, title: landed.title, status: landed.httpStatus };
  },
  screenshot: (browser, _, call) => shown(browser.picture(call)),
  zoom: (browser, { region }: Api.BetaBrowserZoomInput, call) => shown(browser.picture(call, region)),
  ...{ left_click: clicking('left'), right_click: clicking('right'), middle_click: clicking('middle') },
  ...{ double_click: clicking('left', 2), triple_click: clicking('left', 3), hover, mouse_move: hover },
  ...{ left_mouse_down: pressing(true), left_mouse_up: pressing(false) },
  left_click_drag: acting<Api.BetaBrowserLeftClickDragInput>(({ from, target }) => ({
    type: 'drag',
    ...spotOf(from),
    to: spotOf(target),
  })),
  scroll: acting<Api.BetaBrowserScrollInput>(({ target, scroll_direction, scroll_amount }) => ({
    type: 'scroll',
    ...spotOf(target),
    ...wheelOf(scroll_direction, (scroll_amount ?? 3) * PIXELS_PER_NOTCH),
  })),
  scroll_to: acting<Targeted>(({ target }) => ({ type: 'scroll', ...spotOf(target) })),
  type: acting<Api.BetaBrowserTypeInput>(({ text }) => ({ type: 'type', text })),
  async key(browser, { text, repeat }: Api.BetaBrowserKeyInput, call) {
    const keys = text.trim() ? text.trim().split(/\s+/) : [text];
    const [count, rounds] = keys.length === 1 ? [repeat ?? 1, 1] : [1, Math.min(repeat ?? 1, 100)];
    for (let round = 0; round < rounds; round++)
      await browser.perform(
        keys.map((key) => ({ type: 'press', key, count })),
        call,
      );
  },
  hold_key: acting<Api.BetaBrowserHoldKeyInput>(({ text, duration }) => ({
    type: 'press',
    key: text,
    holdMs: millisecondsOf(duration),
  })),
  form_input: acting<Api.BetaBrowserFormInputInput>(({ target: { ref }, value }) =>
    typeof value === 'boolean' ? { type: 'check', ref, checked: value } : { type: 'fill', ref, text: String(value) },
  ),
  read_page(browser, { ref, filter, depth }: Api.BetaBrowserReadPageInput, call) {
    const action = {
      type: 'snapshot' as const,
      ref: ref ?? undefined,
      depth: depth ?? undefined,
      interactive: filter === 'interactive',
    };
    return browser.read(action, { ...call, view: filter === 'all' ? 'page' : 'viewport' });
  },
  find: reading<Api.BetaBrowserFindInput>(({ query }) => ({ type: 'snapshot', find: query })),
  get_page_text: reading(() => ({ type: 'text' })),
  wait: acting<Api.BetaBrowserWaitInput>(({ duration }) => ({ type: 'wait', milliseconds: millisecondsOf(duration) })),
  file_upload: acting<Api.BetaBrowserFileUploadInput>(({ target: { ref }, paths, document_ids }) => {
    if (document_ids?.length)
      throw invalidField('document_ids', "cannot be used; give `paths` of the computer's files");
    return { type: 'upload', ref, paths: paths ?? [] };
  }),
  read_console: reading(() => ({ type: 'console' })),
  read_network: reading(() => ({ type: 'requests', all: true })),
  javascript_exec: reading<Api.BetaBrowserJavascriptExecInput>(({ text }) => ({ type: 'evaluate', script: text })),
  new_tab: (browser, _, call) => currentAfter(browser, { type: 'newTab' }, call),
  list_tabs: async (browser, _, call) =>
    (await browser.perform({ type: 'wait', milliseconds: 0 }, call)).tabs.map(entryOf),
  switch_tab: (browser, { tab_id }: Api.BetaBrowserSwitchTabInput, call) =>
    currentAfter(browser, { type: 'selectTab', tabId: tab_id }, call),
  close_tab: (browser, { tab_id }: Api.BetaBrowserCloseTabInput, call) =>
    currentAfter(browser, { type: 'closeTab', tabId: tab_id }, call).then(() => undefined),
};
