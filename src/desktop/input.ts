import { randomUUID } from 'node:crypto';
import { abortable, onAbort } from '../base/async.js';
import { askDesktop, type DesktopCall, pinTarget } from '../computers/link/calls.js';
import type { Desktop } from '../computers/link/desktops.js';
import { checkRevision } from '../fence/fence.js';
import { changes } from '../protocol/changes.js';
import type { Action } from '../protocol/methods/input.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { Revision } from '../protocol/revision.js';
import { type CallResult, targetOf } from '../wire/calls.js';
import { unseenDialog } from '../wire/dialogs.js';
import { stepsOf } from './steps.js';

/**
 * These actions cannot move the focus. So they neither exempt later keys from the target check, nor set a new target.
 */
const PASSIVE: Action['type'][] = ['wait', 'move', 'scroll'];

/** Whether `expect` has any field of a revision, which means that the caller is acting on a screen that it has seen. */
function isPinned({ expect }: DesktopCall): boolean {
  return Object.entries(expect ?? {}).some(([field, value]) => field in changes && value !== undefined);
}

const readerOf = ({ fenceToken, callerId = '' }: DesktopCall) => ({ fenceToken, readerId: callerId });

/** The guest gives the dialogs only with a snapshot that shows the window in front. */
function seen(call: DesktopCall, { target, dialogs, ...read }: CallResult<'desktop.snapshot'>) {
  const revision = pinTarget(call, target, randomUUID());
  if (call.byHuman || !dialogs) return { ...read, revision };
  const { dialogCounts } = call.desktop;
  const dialog = unseenDialog(dialogs, dialogCounts.lastOf(call.callerId) ?? dialogs.count);
  dialogCounts.note(call.callerId, dialogs.count);
  return { ...read, revision, newDialog: dialog?.title };
}

/** The input to one desktop. */
export class DesktopInput {
  /** Resolves when all the calls so far have ended. */
  #running?: Promise<unknown>;
  /**
   * The connections on which a human may be holding a key or button down, each with a function that stops watching it.
   */
  readonly #watched = new Map<AbortSignal, () => void>();

  constructor(desktop: Desktop) {
    onAbort(desktop.ended, () => {
      for (const stopWatching of this.#watched.values()) stopWatching();
    });
  }

  act(
    call: DesktopCall,
    { actions, app, capture, settle: settling = capture }: Parsed<'input.act'>,
  ): Promise<{ actionsRun: number; revision: Revision; settled?: boolean }> {
    const { operation, desktop, fenceToken } = call;
    const { signal } = operation;
    const steps = stepsOf(actions, desktop.size);
    const first = actions.find(({ type }) => !PASSIVE.includes(type))?.type;
    const settle = settling && { quietMs: settling.quietMs, timeoutMs: settling.timeoutMs };
    operation.progress = { actions: 0, characters: 0 };

    return this.#inTurn(call, async () => {
      const sticky =
        !call.byHuman && (first === 'type' || first === 'key' || first === 'keyDown') ? desktop.seen.target : undefined;
      signal.throwIfAborted();
      operation.step = 'sending input';
      operation.progress = undefined;
      const dialogsSeen = desktop.dialogCounts.lastOf(call.callerId);
      const acted = await askDesktop(call, 'input.act', {
        fenceToken,
        steps,
        targets: [call.expect?.target, sticky].filter((target) => target !== undefined),
        app,
        settle,
        dialogsSeen,
        isPinned: isPinned(call),
      });
      if (!call.byHuman) desktop.dialogCounts.note(call.callerId, dialogsSeen ?? acted.dialogsBefore);
      operation.progress = { actions: steps.length, characters: 0 };
      const revision = first ? pinTarget(call, acted.target) : { ...call.revision, ...desktop.seen };
      return { actionsRun: steps.length, revision, settled: acted.settled };
    });
  }

  snapshot(call: DesktopCall, params: Parsed<'desktop.snapshot'>): Promise<Result<'desktop.snapshot'>> {
    call.operation.step = 'reading the window';
    return askDesktop(call, 'desktop.snapshot', { ...params, ...readerOf(call) }).then((read) => seen(call, read));
  }

  perform(call: DesktopCall, params: Parsed<'desktop.perform'>): Promise<Result<'desktop.perform'>> {
    return this.#inTurn(call, async () => {
      call.operation.step = 'acting on the window';
      const dialogsSeen = call.desktop.dialogCounts.lastOf(call.callerId);
      const { acted, ...read } = await askDesktop(call, 'desktop.perform', {
        ...params,
        ...readerOf(call),
        dialogsSeen,
      });
      const { trace } = call.operation;
      if (acted) trace?.points.push({ x: acted.x, y: acted.y });
      if (acted?.isPlain && params.action.type === 'fill') trace?.plainTexts.push(params.action.text);
      return seen(call, read);
    });
  }

  focusWindow(call: DesktopCall, windowId: number): Promise<Revision> {
    return this.#inTurn(call, async () => {
      call.operation.step = 'focusing the window';
      return pinTarget(
        call,
        targetOf(await askDesktop(call, 'window.focus', { fenceToken: call.fenceToken, windowId })),
      );
    });
  }

  /**
   * Releases the keys and buttons that a human holds down when their connection ends. A Bot's keys stay down, since the
   * SDK reconnects without the Bot noticing.
   */
  releaseAfter(connection: AbortSignal, { byHuman, desktop, fenceToken }: DesktopCall, actions: Action[]): void {
    if (!byHuman || !actions.some(({ type }) => type === 'keyDown' || type === 'mouseDown')) return;
    this.#watched.get(connection)?.();
    const stopWatching = onAbort(connection, () => {
      this.#watched.delete(connection);
      // This fails if the lease or the display has ended, and then nothing is held any more.
      desktop.link
        .call('input.act', { displayId: desktop.displayId, fenceToken, steps: [{ type: 'releaseAll' }] })
        .catch(() => {});
    });
    if (!connection.aborted) this.#watched.set(connection, stopWatching);
  }

  /** Calls on a desktop run one at a time, so that each sees the target that the previous call left. */
  #inTurn<T>(call: DesktopCall, work: () => Promise<T>): Promise<T> {
    const { desktop, operation, expect } = call;
    const afterOthers = async (earlier: Promise<unknown>) => {
      operation.step = 'waiting for earlier input';
      await abortable(earlier, operation.signal);
      // `expect` held at admission, but the calls ahead of this one may have changed the target or the snapshot.
      const found = expect?.target && (await askDesktop(call, 'window.focused', {}));
      checkRevision(expect, { target: found && targetOf(found), snapshotId: desktop.seen.snapshotId });
      return work();
    };
    const earlier = this.#running;
    const done = earlier ? afterOthers(earlier) : work();
    const running: Promise<unknown> = Promise.allSettled([earlier, done]).then(() => {
      if (this.#running === running) this.#running = undefined;
    });
    this.#running = running;
    return done;
  }
}
