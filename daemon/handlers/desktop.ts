import { askDesktop } from '../../src/computers/link/desktops.js';
import { act, focusWindow, releaseAfter } from '../../src/desktop/input.js';
import { checkCapture, screenOf } from '../../src/screen/screen.js';
import type { HandlersFor } from './types.js';

export const desktopHandlers = {
  'screen.capture': (call, options) => screenOf(call.desktop).capture(call, options),
  'screen.watch': ({ desktop, operation, sink }, options) => screenOf(desktop).watch(operation, options, sink),
  'screen.pointer': ({ desktop, operation, sink }) => screenOf(desktop).pointer.serve(sink, operation.signal),
  async 'screen.thumbnail'({ computer, operation }, { botId, maxWidth }) {
    const desktop = computer.lifecycle.backend?.desktops.running(botId);
    return { bytes: desktop && (await screenOf(desktop).thumbnail(maxWidth, operation.signal)) };
  },
  async 'input.act'(call, params) {
    if (call.connection) releaseAfter(call.connection, call, params.actions);
    if (!params.capture) return act(call, params);
    const screen = screenOf(call.desktop);
    checkCapture(call.desktop.size, params.capture, 'capture.');
    const hasChanged = await screen.remember(call.operation);
    const acted = await act(call, params);
    const capture = await screen.capture(call, params.capture);
    return { ...acted, revision: capture.revision, capture, changed: hasChanged() };
  },
  'input.pointer': (call) => askDesktop(call, 'input.pointer', {}),
  'window.list': (call) => askDesktop(call, 'window.list', {}),
  'window.focus': async (call, { windowId }) => ({ revision: await focusWindow(call, windowId) }),
  'clipboard.read': (call) => askDesktop(call, 'clipboard.read', { fenceToken: call.fenceToken }),
  'clipboard.write': (call, { text, leave }) =>
    askDesktop(call, 'clipboard.write', { fenceToken: call.fenceToken, text, leave }),
} satisfies HandlersFor<'screen' | 'input' | 'window' | 'clipboard'>;
