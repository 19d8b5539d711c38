import { posix } from 'node:path';
import { delay, Mutex, onAbort } from '../base/async.js';
import { type DesktopCall, pinTarget } from '../computers/link/calls.js';
import { namesElement } from '../protocol/elements.js';
import { ComputerError, codeOf, invalidField, messageOf } from '../protocol/errors.js';
import { actionsOf } from '../protocol/methods/browser.js';
import type { ActionOf, BrowserAction } from '../protocol/methods/browser-actions.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { endedAsCut } from '../snapshots/views.js';
import type { BrowserCommand } from '../wire/browser.js';
import type { ActRequest, LookRequest, Outcome, PageAction } from './messages.js';
import { snapshotOfPdf, textOfPdf } from './pdf-view.js';
import { absolutePaths, directoryOf, withKeys } from './prepare.js';
import { Relay } from './relay.js';
import { blockerOf, interruption, isHalted, requireAlive, requireUsable, type State, stateOf } from './state.js';
import type { WorkerProcess } from './worker-process.js';

type PerformParams = Parsed<'browser.perform'>;

/** If the current tab closes or changes during a snapshot, the snapshot is taken again, up to this many tries. */
const LOOKS_MAX = 3;

/** A request that takes longer than this may be held up by a prompt. */
const PROMPT_AFTER_MS = 400;

const SIGN_IN_MS_MAX = 3000;

const READING: BrowserAction['type'][] = ['text', 'console', 'requests', 'screenshot', 'wait'];
const LEAVING: BrowserAction['type'][] = ['navigate', 'back', 'forward', 'reload'];

const brief = (call: DesktopCall, command?: BrowserCommand) => stateOf(call, { command, brief: true });

/** Runs the browser actions of one desktop, one call at a time. */
export class Driver {
  readonly #worker: () => WorkerProcess;
  readonly #mutex = new Mutex();
  #relay?: Relay;

  constructor(worker: () => WorkerProcess) {
    this.#worker = worker;
  }

  perform(call: DesktopCall, params: PerformParams): Promise<Result<'browser.perform'>> {
    const { operation } = call;
    const actions = actionsOf(params).map(withKeys);
    if (actions.slice(0, -1).some(({ type }) => type === 'snapshot'))
      throw invalidField('actions', 'only the last action can be a snapshot');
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
        const acted = await this.#actAll(call, params, actions);
        operation.step = 'taking the snapshot';
        const { state, looked } = await this.#look(call, params, actions.at(-1));
        const { tabs, downloads, blockedBy, current, target } = state;
        const { url = current.url, snapshot = '', busy = false } = looked;
        const title = looked.isPdf ? current.title : (looked.title ?? current.title);
        const { text, httpStatus, image } = acted;
        const isAboutText = text !== undefined && (acted.truncated || actions.at(-1)?.type !== 'snapshot');
        const { truncated = false, nextOffset } = isAboutText ? acted : looked;
        const accessibilitySnapshot = isAboutText && looked.nextOffset ? endedAsCut(snapshot) : snapshot;
        return {
          ...{ url, title, accessibilitySnapshot, text, truncated, nextOffset, busy, httpStatus },
          ...{ dialog: current.dialog, blockedBy, downloads },
          image: image && {
            bytes: Buffer.from(image.base64, 'base64'),
            width: image.width,
            height: image.height,
            scale: image.scale,
          },
          tabs: tabs.map((tab) => (tab.current ? { ...tab, url, title } : tab)),
          revision: pinTarget(call, target),
        };
      } finally {
        stop();
      }
    });
  }

  /** The texts of several actions are joined, and share `maxCharacters`. */
  async #actAll(call: DesktopCall, params: PerformParams, actions: BrowserAction[]): Promise<Outcome> {
    let all: Outcome = {};
    for (const [index, action] of actions.entries()) {
      if (params.actions) call.operation.progress = { actions: index };
      const before = all.text === undefined ? '' : `${all.text}\n`;
      const maxCharacters = Math.max(0, params.maxCharacters - before.length);
      const outcome = await this.#act(call, { ...params, maxCharacters }, action).catch((cause: unknown) => {
        if (!params.actions) throw cause;
        const error = ComputerError.from(cause);
        const message = `Action ${index + 1} of ${actions.length} (${action.type}) failed: ${error.message}`;
        throw error.with({ message, progress: { actions: index } });
      });
      const text = outcome.text === undefined ? all.text : before + outcome.text;
      all = { ...all, ...outcome, text, truncated: all.truncated || outcome.truncated };
    }
    if (params.actions) call.operation.progress = { actions: actions.length };
    return all;
  }

  async #act(call: DesktopCall, params: PerformParams, action: BrowserAction): Promise<Outcome> {
    switch (action.type) {
      case 'snapshot':
        return {};
      case 'newTab': {
        const state = await brief(call, { type: 'newTab' });
        return action.url ? this.#actOn(call, params, state, { type: 'navigate', url: action.url }) : {};
      }
      case 'pdf':
        requireUsable(await brief(call), true);
        return brief(call, action).then(() => ({}));
      case 'dialog': {
        const { text, accept = true } = action;
        const isPath = text !== undefined && (await brief(call)).blockedBy?.type === 'fileChooser';
        const isRelative = isPath && !text.startsWith('~');
        if (action.accept === undefined && !(await brief(call)).blockedBy)
          throw invalidField('action.accept', 'is required');
        await brief(call, { ...action, accept, text: isRelative ? posix.resolve(directoryOf(call), text) : text });
        return {};
      }
      case 'selectTab':
      case 'closeTab':
        return brief(call, action).then(() => ({}));
      case 'upload':
        return this.#upload(call, params, action);
      default:
        return this.#actOn(call, params, await brief(call), action);
    }
  }

  async #upload(call: DesktopCall, params: PerformParams, action: ActionOf<'upload'>): Promise<Outcome> {
    const paths = await absolutePaths(call, action.paths);
    let state = await brief(call);
    if (state.blockedBy?.type !== 'fileChooser') {
      if (!namesElement(action))
        throw invalidField('action', 'no file chooser is open, so name the element that opens one');
      const forget = () => brief(call, { type: 'intercepted' });
      const { needsChooser } = await this.#actOn(call, params, state, { ...action, paths }).catch((error: unknown) =>
        forget().then(
          () => Promise.reject(error),
          () => Promise.reject(error),
        ),
      );
      state = await (needsChooser ? brief(call) : forget());
      if (!needsChooser) return {};
      if (state.blockedBy?.type !== 'fileChooser') throw invalidField('action', 'the element does not ask for a file');
    }
    await brief(call, { type: 'dialog', accept: true, paths });
    return {};
  }

  async #actOn(call: DesktopCall, params: PerformParams, before: State, given: PageAction): Promise<Outcome> {
    const { timeoutMs, maxCharacters } = params;
    let [state, action] = [before, given];
    if (state.current.crashed && action.type === 'reload') action = { type: 'navigate', url: state.current.url };
    if (state.current.crashed && action.type === 'navigate') state = await brief(call, { type: 'replaceTab' });
    if (blockerOf(state) && LEAVING.includes(action.type)) state = await brief(call, { type: 'dialog', accept: false });
    requireUsable(state, READING.includes(action.type));
    const relay = this.#connect(call);
    call.operation.step = 'acting on the page';
    try {
      const { trace } = call.operation;
      const isTraced = trace !== undefined;
      const outcome = await this.#request(call, state, { type: 'act', action, timeoutMs, maxCharacters, isTraced });
      if (outcome.isPlain && 'text' in action) trace?.plainTexts.push(action.text ?? '');
      if (outcome.point) trace?.points.push(outcome.point);
      if (outcome.isUndone) throw interruption(await brief(call), state);
      return outcome.isPdf && action.type === 'text' ? await textOfPdf(call, action.offset, maxCharacters) : outcome;
    } catch (error) {
      if (codeOf(error) === 'provider-failure' && !relay.endedBy) {
        requireAlive(await brief(call));
        if (messageOf(error).includes('ERR_INVALID_AUTH_CREDENTIALS')) return this.#untilAsked(call);
      }
      throw relay.endedBy ?? error;
    }
  }

  /** Chromium fails the navigation first, and then asks for the password. */
  async #untilAsked({ desktop: { link, displayId }, fenceToken }: DesktopCall): Promise<Outcome> {
    const signal = AbortSignal.timeout(SIGN_IN_MS_MAX);
    await link.call('browser.awaitPrompt', { displayId, fenceToken }, { signal }).catch(() => {});
    return { httpStatus: 401 };
  }

  async #look(
    call: DesktopCall,
    params: PerformParams,
    last?: BrowserAction,
  ): Promise<{ state: State; looked: Outcome }> {
    const { maxCharacters } = params;
    const action = last?.type === 'snapshot' ? last : undefined;
    const view = action && params.view === 'none' ? 'page' : params.view;
    const settles = ['dialog', 'upload', 'selectTab', 'closeTab'].includes(last?.type ?? '');
    for (let attempt = 1; ; attempt++) {
      const state = await stateOf(call, { brief: false });
      if (action) requireAlive(state);
      if (isHalted(state) || attempt > LOOKS_MAX) return { state, looked: { busy: !isHalted(state) } };
      const request = { type: 'look' as const, view, action, settles, maxCharacters, readerId: call.callerId ?? '' };
      const relay = this.#connect(call);
      const looked = await this.#request(call, state, request).catch((error: unknown): Outcome => {
        const isAboutRoot = action && namesElement(action) && codeOf(error) !== 'provider-failure';
        if (relay.worker.ended.aborted || isAboutRoot) throw error;
        return {};
      });
      if (looked.isPdf && view !== 'none') {
        const unread = (error: unknown) => ({ snapshot: `# ${ComputerError.from(error).message}` });
        const pdf = await snapshotOfPdf(call, { ...action, view, maxCharacters }).catch(unread);
        return { state: await stateOf(call, { brief: false }), looked: { ...looked, ...pdf } };
      }
      if (looked.busy) return { state: await stateOf(call, { brief: false }), looked };
      if (looked.snapshot !== undefined) return { state, looked };
    }
  }

  /** The request is interrupted if a prompt comes up meanwhile, since the page may not answer until that is gone. */
  async #request(
    call: DesktopCall,
    state: State,
    request: Omit<ActRequest, 'connectionId' | 'tabId'> | Omit<LookRequest, 'connectionId' | 'tabId'>,
  ): Promise<Outcome> {
    const { desktop, fenceToken, operation } = call;
    const ended = new AbortController();
    const stop = onAbort(operation.signal, () => ended.abort(operation.signal.reason));
    const relay = this.#connect(call);
    const { tabId } = state.current;
    const haltAtPrompt = async () => {
      await delay(PROMPT_AFTER_MS, ended.signal);
      await desktop.link.call(
        'browser.awaitPrompt',
        { displayId: desktop.displayId, fenceToken },
        { signal: ended.signal },
      );
      // A request that still waits for its tab cannot be halted yet.
      for (; ; await delay(PROMPT_AFTER_MS, ended.signal)) await relay.halt(tabId, ended.signal);
    };
    const watches = !blockerOf(state) && !(request.type === 'act' && READING.includes(request.action.type));
    if (watches) haltAtPrompt().catch(() => {});
    try {
      return await relay.request({ ...request, tabId }, ended.signal);
    } finally {
      stop();
      ended.abort();
    }
  }

  #connect(call: DesktopCall): Relay {
    if (!this.#relay?.serves(call.fenceToken)) this.#relay = new Relay(this.#worker(), call);
    return this.#relay;
  }
}
