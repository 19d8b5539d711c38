import { abortable } from '../../base/async.js';
import type { FenceToken } from '../../wire/control.js';
import { perform } from '../accessibility/perform.js';
import { readerOf } from '../accessibility/reader.js';
import type { Gate, Turn } from '../gate.js';
import { botTargetCheck } from '../input/bot-target-check.js';
import type { Handlers } from '../server.js';
import { activate, focusOf, listWindows } from '../x/windows.js';
import type { Desktop } from './desktop.js';
import type { Desktops } from './desktops.js';

type Names = Extract<
  keyof Handlers,
  `${'screen' | 'input' | 'window' | 'clipboard'}.${string}` | `desktop.${'snapshot' | 'perform'}`
>;

export function desktopHandlers(desktops: Desktops, gate: Gate): Pick<Handlers, Names> {
  /** Runs work under its fence token, once any takeover or hand-back of the desktop is complete. */
  const fenced = <T>(
    { displayId, fenceToken }: { displayId: string; fenceToken: FenceToken },
    signal: AbortSignal,
    work: (desktop: Desktop, turn: Turn) => Promise<T>,
  ) =>
    gate.pass(fenceToken, signal, async (turn) => {
      const desktop = desktops.get(displayId);
      await abortable(desktop.hold.ready(), turn.signal);
      turn.guard();
      return work(desktop, turn);
    });

  return {
    'screen.pull': ({ displayId, after }, { emit }) => desktops.get(displayId).framebuffer.pull(after, emit),
    async 'screen.wait'({ displayId, after }, { signal }) {
      await desktops.get(displayId).framebuffer.waitForDamage(after, signal);
      return {};
    },
    'screen.rest': async ({ displayId, after, timeoutMs }, { signal }) => ({
      isDrawn: await desktops.get(displayId).framebuffer.waitForRest(after, timeoutMs, signal),
    }),
    'screen.cursor': async ({ displayId }) => ({ cursor: await desktops.get(displayId).framebuffer.cursor() }),
    'screen.pointer': ({ displayId }, { emit, signal }) =>
      desktops.get(displayId).framebuffer.followCursor(emit, signal),

    'input.act': (params, { signal }) =>
      fenced(params, signal, async ({ inputRunner, hold, dialogs, x }, turn) => {
        const dialogsBefore = dialogs.count;
        const targetCheck = hold.targetCheck ?? botTargetCheck(x, dialogs, params);
        return { ...(await inputRunner.act(params, turn, targetCheck)), dialogsBefore };
      }),
    async 'input.pointer'({ displayId }) {
      const { rootX, rootY } = await desktops.get(displayId).x.pointer();
      return { x: rootX, y: rootY };
    },

    'desktop.snapshot': (params, { signal }) =>
      fenced(params, signal, (desktop, turn) => readerOf(desktop, params.fenceToken).snapshot(params, turn)),
    'desktop.perform': (params, { signal }) =>
      fenced(params, signal, (desktop, turn) => perform(readerOf(desktop, params.fenceToken), params, turn)),

    'window.list': async ({ displayId }) => ({ windows: await listWindows(desktops.get(displayId).x) }),
    'window.focused': async ({ displayId }) => ({ focus: await focusOf(desktops.get(displayId).x) }),
    'window.focus': (params, { signal }) =>
      fenced(params, signal, async ({ x, windowManager, hold, dialogs }, turn) => {
        hold.keeper?.choose(params.windowId);
        const focus = await activate(x, windowManager, params.windowId, turn);
        if (!hold.keeper) await dialogs.choose(params.windowId);
        return { focus };
      }),

    'clipboard.read': (params, { signal }) =>
      fenced(params, signal, async ({ clipboard }) => ({ text: (await clipboard.text()) ?? '' })),
    'clipboard.watch': (params, { emit, signal }) =>
      fenced(params, signal, ({ clipboard }, turn) =>
        clipboard.follow((text) => {
          turn.guard();
          return emit({ text });
        }, turn.signal),
      ),
    'clipboard.write': (params, { signal }) =>
      fenced(params, signal, async ({ clipboard, hold }) => {
        const content = clipboard.formsOf(params.text);
        if (params.leave) hold.leaveOnClipboard(content);
        await clipboard.offer(content);
        return {};
      }),
  };
}
