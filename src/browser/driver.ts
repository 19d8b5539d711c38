import { randomInt } from 'node:crypto';
import { Mutex, onAbort } from '../base/async.js';
import { askDesktop, type DesktopCall, pinTarget } from '../computers/link/calls.js';
import { defaultCwdOf } from '../computers/recipes/provisioner.js';
import { ComputerError, codeOf, invalidField } from '../protocol/errors.js';
import type { BrowserAction, Tab } from '../protocol/methods/browser.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { changes } from '../protocol/revision.js';
import type { TabCommand } from '../wire/browser.js';
import type { CallResult } from '../wire/calls.js';
import { HOME } from '../wire/guest.js';
import { playwrightKey } from './keys.js';
import type { ActRequest, Outcome, PageAction } from './messages.js';
import { Relay } from './relay.js';
import type { WorkerProcess } from './worker-process.js';

type State = CallResult<'browser.state'> & { current: Tab };
type PerformParams = Parsed<'browser.perform'>;

const TAGS = 36 ** 3;
const REF = /^([0-9a-z]{3}-)((?:f\d+)?e\d+)$/;

/** If the current tab closes or changes during a snapshot, the snapshot is taken again, up to this many tries. */
const LOOKS_MAX = 3;

/** Runs the browser actions of one desktop, one at a time. */
export class Driver {
  readonly #worker: () => WorkerProcess;
  readonly #mutex = new Mutex();
  #relay?: Relay;
  /** Numbers the snapshots. It starts at random, so that a ref from before a daemon restart is seen as stale too. */
  #tagNumber = randomInt(TAGS);
  /** The newest snapshot. Its references are good only in its tab and on its connection. */
  #snapshot?: { tag: string; tabId: string; relay: Relay };

  constructor(worker: () => WorkerProcess) {
    this.#worker = worker;
  }

  perform(call: DesktopCall, params: PerformParams): Promise<Result<'browser.perform'>> {
    const { operation } = call;
    operation.step = 'waiting for the browser';
    return this.#mutex.run(async () => {
      // If the call times out, the worker may be stuck in a loop.
      const stop = onAbort(
        operation.signal,
        () => codeOf(operation.signal.reason) === 'timeout' && this.#relay?.worker.closeIfStuck(),
      );
      try {
        // Starting the worker now lets it load while Chromium starts.
        this.#worker();
        const acted = await this.#act(call, params);
        operation.step = 'taking the snapshot';
        const { state, looked } = await this.#look(call, params, acted.tabId);
        if (params.action.type === 'snapshot') requireUsable(state.current, params.action);
        const { tabs, downloads, current, target } = state;
        const { url = current.url, title = current.title, snapshot = '', busy = false } = looked;
        const { text, httpStatus } = acted.outcome;
        return {
          ...{ url, title, accessibilitySnapshot: snapshot, text, busy, httpStatus, dialog: current.dialog, downloads },
          truncated: (text === undefined ? looked : acted.outcome).truncated ?? false,
          tabs: tabs.map((tab) => (tab.current ? { ...tab, url, title } : tab)),
          revision: pinTarget(call, target),
        };
      } finally {
        stop();
      }
    });
  }

  /** `tabId` is the tab that is likely to be current afterwards. */
  async #act(call: DesktopCall, params: PerformParams): Promise<{ outcome: Outcome; tabId?: string }> {
    const given = params.action;
    const last = this.#snapshot?.relay.serves(call.fenceToken) ? this.#snapshot.tabId : undefined;
    if (given.type === 'snapshot') return { outcome: {}, tabId: last };
    let action = await prepared(call, given);
    // Usually there is only one tab. The worker can check that itself, which saves asking the guest for the current
    // tab.
    const outcome =
      action &&
      last &&
      !isTabCommand(given) &&
      !['navigate', 'reload'].includes(given.type) &&
      (await this.#actOn(call, params, { tabId: last, action, onlyIfAlone: true }));
    if (outcome && !outcome.declined) return { outcome, tabId: last };

    let current = await currentTab(call, isTabCommand(given) ? given : undefined);
    if (!action) return { outcome: {} };
    if (current.crashed && action.type === 'reload') action = { type: 'navigate', url: current.url };
    if (current.crashed && action.type === 'navigate') current = await currentTab(call, { type: 'replaceTab' });
    requireUsable(current, action);
    const { tabId } = current;
    return { tabId, outcome: await this.#actOn(call, params, { tabId, action, onlyIfAlone: false }) };
  }

  async #actOn(
    call: DesktopCall,
    { timeoutMs, maxCharacters }: PerformParams,
    { action: given, ...where }: Pick<ActRequest, 'action' | 'tabId' | 'onlyIfAlone'>,
  ): Promise<Outcome> {
    const relay = this.#connect(call);
    const tag = this.#snapshot?.relay === relay && this.#snapshot.tabId === where.tabId ? this.#snapshot.tag : '';
    const action = 'ref' in given && given.ref !== undefined ? { ...given, ref: ownRef(given.ref, tag) } : given;
    call.operation.step = 'acting on the page';
    try {
      return await relay.request(
        { type: 'act', ...where, tag, action, timeoutMs, maxCharacters },
        call.operation.signal,
      );
    } catch (error) {
      if (codeOf(error) === 'provider-failure' && !relay.endedBy)
        requireUsable(await currentTab(call), { type: 'snapshot' });
      throw relay.endedBy ?? error;
    }
  }

  /** To save a round trip, the snapshot of the `likely` tab starts while the guest is asked which tab is current. */
  async #look(
    call: DesktopCall,
    { maxCharacters }: PerformParams,
    likely?: string,
  ): Promise<{ state: State; looked: Outcome }> {
    let look = likely === undefined ? undefined : this.#beginLook(call, likely, maxCharacters);
    try {
      for (let attempt = 1; ; attempt++) {
        const state = await stateOf(call, { brief: false });
        const { tabId, dialog, crashed } = state.current;
        if (dialog || crashed || attempt > LOOKS_MAX) return { state, looked: { busy: !dialog && !crashed } };
        if (look?.tabId !== tabId) {
          look?.cancel();
          look = this.#beginLook(call, tabId, maxCharacters);
        }
        const looked = await look.outcome;
        if (looked.snapshot !== undefined || looked.busy) return { state, looked };
        look = undefined;
      }
    } finally {
      look?.cancel();
    }
  }

  #beginLook(
    call: DesktopCall,
    tabId: string,
    maxCharacters: number,
  ): { tabId: string; outcome: Promise<Outcome>; cancel(): void } {
    const relay = this.#connect(call);
    this.#tagNumber = (this.#tagNumber + 1) % TAGS;
    const tag = `${this.#tagNumber.toString(36).padStart(3, '0')}-`;
    this.#snapshot = { tag, tabId, relay };
    const cancelled = new AbortController();
    const stop = onAbort(call.operation.signal, () => cancelled.abort());
    const outcome = relay
      .request({ type: 'look', tabId, tag, maxCharacters }, cancelled.signal)
      .catch((error: unknown): Outcome => {
        if (relay.worker.ended.aborted) throw error;
        return {};
      })
      .finally(stop);
    outcome.catch(() => {});
    return { tabId, outcome, cancel: () => cancelled.abort() };
  }

  #connect(call: DesktopCall): Relay {
    if (!this.#relay?.serves(call.fenceToken)) this.#relay = new Relay(this.#worker(), call);
    return this.#relay;
  }
}

function isTabCommand(action: BrowserAction): action is Exclude<BrowserAction, PageAction> {
  return ['dialog', 'newTab', 'selectTab', 'closeTab'].includes(action.type);
}

async function stateOf(call: DesktopCall, params: { command?: TabCommand; brief: boolean }): Promise<State> {
  const state = await askDesktop(call, 'browser.state', { fenceToken: call.fenceToken, ...params });
  const current = state.tabs.find((tab) => tab.current);
  if (!current) throw new ComputerError('provider-failure', 'The browser has no tab.', { retryable: true });
  return { ...state, current };
}

async function currentTab(call: DesktopCall, command?: TabCommand): Promise<Tab> {
  return (await stateOf(call, { command, brief: true })).current;
}

/** The part of an action that is for Playwright, checked before anything is done. */
async function prepared(
  { backend, desktop, operation }: DesktopCall,
  action: BrowserAction,
): Promise<PageAction | undefined> {
  if (action.type === 'newTab' && action.url) return { type: 'navigate', url: action.url };
  if (isTabCommand(action)) return undefined;
  if (action.type === 'press') return { ...action, key: playwrightKey(action.key) };
  if (action.type !== 'upload') return action;
  const directory = defaultCwdOf(backend.recipe) ?? `${HOME}/${desktop.tenant.directory}`;
  const files = action.paths.map((path) =>
    backend.link.call('file.read', { directory, path, offset: 0, length: 0 }, operation),
  );
  return { ...action, paths: (await Promise.all(files)).map(({ path }) => path) };
}

function requireUsable({ crashed, dialog }: Tab, { type }: Pick<PageAction, 'type'>): void {
  if (crashed) {
    throw new ComputerError('provider-failure', 'The tab has crashed.', {
      reason: 'tab_crashed',
      hint: 'Use `navigate` or `reload`.',
    });
  }
  if (!dialog || type === 'snapshot') return;
  throw new ComputerError(
    'conflict',
    `A dialog is open (${dialog.type}): ${JSON.stringify(dialog.message.slice(0, 500))}`,
    {
      reason: 'dialog_open',
      hint: 'Answer it with the `dialog` action.',
    },
  );
}

function ownRef(ref: string, currentTag: string): string {
  const [, tag, own] = REF.exec(ref) ?? [];
  if (!own) throw invalidField('action.ref', 'is not a ref from a snapshot, such as k3f-e12');
  if (tag === currentTag) return own;
  throw new ComputerError('revision-invalidated', 'This ref is not from the newest browser snapshot.', {
    reason: changes.snapshotId.reason,
    hint: 'Use a ref from the last answer, or take a new snapshot.',
    progress: { actions: 0 },
  });
}
