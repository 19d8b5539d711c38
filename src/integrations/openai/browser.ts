/** A Bot's browser as the driver of OpenAI's `BrowserToolset`. */
import { type BrowserArguments, type BrowserDriver, BrowserError, type BrowserMember } from 'openai/helpers/browser';
import type { TenantHandle } from '../../client/index.js';
import { invalidField } from '../../protocol/errors.js';
import type { BrowserActionInput } from '../../protocol/methods/browser-actions.js';
import { type BrowserOptions, type Call, ModelBrowser, wheelOf, wholeUrl } from '../model-browser.js';
import { refusalText } from '../refusals.js';

/** The SDK refuses a longer report, counted in bytes. */
const REPORT_CHARACTERS_MAX = 5000;
const SCOPES_MAX = 20;

export interface BrowserDriverOptions extends BrowserOptions {
  /** By the id that the model is given, what `upload_file` or `download_file` does. */
  grants?: Record<string, Extract<BrowserActionInput, { type: 'upload' | 'navigate' | 'click' }>>;
}

const picture = async (base64: Promise<string>) => ({
  type: 'input_image' as const,
  image_url: `data:image/png;base64,${await base64}`,
});

export function browserDriver(
  bot: TenantHandle,
  { grants = {}, ...options }: BrowserDriverOptions = {},
): BrowserDriver {
  const browser = new ModelBrowser(bot, options);
  let steps = 0;

  function member<Name extends BrowserMember, Answer>(
    _: Name,
    run: (input: BrowserArguments<Name>, call: Call) => Promise<Answer>,
  ) {
    return async (input: BrowserArguments<Name>, { signal }: { signal?: AbortSignal } = {}) => {
      const step = ++steps;
      try {
        return await run(input, { signal, tabId: 'tab_id' in input ? (input.tab_id as string | null) : undefined });
      } catch (error) {
        throw new BrowserError(refusalText(error));
      } finally {
        // The SDK runs the calls of one response back to back, but must wait for I/O to ask the model.
        setImmediate(() => steps === step && browser.modelSession.lastSeen.readAll());
      }
    };
  }

  const acting = <Name extends BrowserMember>(
    name: Name,
    actionOf: (input: BrowserArguments<Name>) => BrowserActionInput,
  ) =>
    member(name, async (input, call) => {
      const action = actionOf(input);
      const timeoutMs = 'timeout_ms' in input ? Math.max(100, Number(input.timeout_ms)) : undefined;
      const tabId = 'tabId' in action ? undefined : call.tabId;
      const { httpStatus } = await browser.perform(action, { ...call, tabId, timeoutMs });
      const dismissed = browser
        .takeDismissed()
        .map(({ kind, message }) => `Dismissed a dialog (${kind}): ${JSON.stringify(message)}`);
      return [httpStatus ? `HTTP ${httpStatus}.` : 'Done.', ...dismissed].join('\n');
    });

  const report = (text: string) => ({ version: 1 as const, text, elements: [], omitted: [] });

  const transfer = (name: 'upload_file' | 'download_file') =>
    member(name, async ({ grant_id }, call) => {
      const action = Object.hasOwn(grants, grant_id) ? grants[grant_id] : undefined;
      const outcome = { version: 1, cleanup: 'completed' } as const;
      if (!action || (action.type === 'upload') !== (name === 'upload_file'))
        return { ...outcome, status: 'refused', effect: 'none' } as const;
      const before = (await browser.facts(call.signal)).downloads.at(-1)?.id;
      const last = (await browser.perform(action, call)).downloads.at(-1);
      if (action.type === 'upload' || (last?.id !== before && last?.state === 'completed'))
        return { ...outcome, status: 'completed', effect: 'completed' } as const;
      return { ...outcome, status: 'unknown', effect: 'unknown' } as const;
    });

  return {
    async state({ signal } = { signal: undefined }) {
      const { tabs } = await browser.facts(signal);
      return { tabs: tabs.map(({ tabId, title, url, current }) => ({ id: tabId, title, url, active: current })) };
    },
    navigate: acting('navigate', ({ url }) => ({ type: 'navigate', url: wholeUrl(url) })),
    read_page: member('read_page', ({ filter }, call) =>
      browser.read(
        { type: 'snapshot', interactive: filter === 'interactive' },
        { ...call, view: filter === 'all' ? 'page' : 'viewport' },
      ),
    ),
    read_page_scoped: member('read_page_scoped', async ({ root, depth, filter }, call) => {
      const action = {
        type: 'snapshot' as const,
        ref: root ?? undefined,
        depth,
        interactive: filter === 'interactive',
      };
      const text = await browser.read(action, { ...call, view: 'page', maxCharacters: REPORT_CHARACTERS_MAX });
      const parts = text.matchAll(
        /^ *- ((?:article|complementary|dialog|form|heading|main|navigation|region|table)\b.*?) \[ref=(\w+)\](?::|$)/gm,
      );
      const scopes = [...parts]
        .slice(0, SCOPES_MAX)
        .map(([, label = '', ref = '']) => ({ ref, label: label.slice(0, 60).toWellFormed() }));
      return { ...report(text), scopes };
    }),
    read_diagnostics: member('read_diagnostics', async ({ source, limit }, call) => {
      const action: BrowserActionInput = source === 'console' ? { type: 'console' } : { type: 'requests', all: true };
      const lines = (await browser.read(action, { ...call, maxCharacters: REPORT_CHARACTERS_MAX })).split('\n');
      return {
        ...report(lines.slice(-limit).join('\n')),
        omitted: lines.length > limit ? ['report_limit' as const] : [],
      };
    }),
    run_script: member('run_script', ({ source, timeout_ms }, call) =>
      browser.read({ type: 'evaluate', script: source }, { ...call, timeoutMs: Math.max(100, timeout_ms) }),
    ),
    upload_file: transfer('upload_file'),
    download_file: transfer('download_file'),
    get_page_text: member('get_page_text', (_, call) => browser.read({ type: 'text' }, call)),
    find: member('find', ({ query }, call) => browser.read({ type: 'snapshot', find: query }, call)),
    click: acting('click', ({ target }) => ({ type: 'click', ref: target })),
    click_at: acting('click_at', ({ x, y, button, click_count, keys }) => ({
      type: 'click',
      x,
      y,
      button,
      count: click_count,
      modifiers: keys,
    })),
    drag_path: acting('drag_path', ({ path: [from, ...via], keys }) => {
      const to = via.pop();
      if (!to) throw invalidField('path', 'needs two points');
      return { type: 'drag', ...from, via, to, modifiers: keys };
    }),
    hold_keys: acting('hold_keys', ({ keys, duration_ms }) => ({
      type: 'press',
      key: keys.join('+'),
      holdMs: duration_ms,
    })),
    type: acting('type', ({ text, target }) => (target ? { type: 'fill', ref: target, text } : { type: 'type', text })),
    key: acting('key', ({ keys }) => ({ type: 'press', key: keys.join('+') })),
    scroll: acting('scroll', ({ direction, amount }) => ({ type: 'scroll', ...wheelOf(direction, amount) })),
    scroll_to: acting('scroll_to', ({ target }) => ({ type: 'scroll', ref: target })),
    wait_for: acting('wait_for', ({ text }) => ({ type: 'wait', text })),
    select_option: acting('select_option', ({ target, values }) => ({ type: 'select', ref: target, options: values })),
    hover: acting('hover', ({ target }) => ({ type: 'hover', ref: target })),
    hover_at: acting('hover_at', ({ x, y }) => ({ type: 'hover', x, y })),
    set_checked: acting('set_checked', ({ target, checked }) => ({ type: 'check', ref: target, checked })),
    screenshot: member('screenshot', (_, call) => picture(browser.picture(call))),
    zoom: member('zoom', ({ region }, call) => picture(browser.picture(call, region))),
    new_tab: acting('new_tab', ({ url }) => ({ type: 'newTab', url: url ? wholeUrl(url) : undefined })),
    switch_tab: acting('switch_tab', ({ tab_id }) => ({ type: 'selectTab', tabId: tab_id })),
    close_tab: acting('close_tab', ({ tab_id }) => ({ type: 'closeTab', tabId: tab_id })),
  };
}
