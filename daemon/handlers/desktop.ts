import type { DesktopCall } from '../../src/computers/admission.js';
import { act, focusWindow } from '../../src/desktop/input.js';
import { checkCapture, screenOf } from '../../src/screen/screen.js';
import type { CallName, CallParams, CallResult } from '../../src/wire/calls.js';
import type { HandlersFor } from './types.js';

/** For methods that are one question to the guest about the Bot's display. */
function ask<Name extends CallName>(
  { desktop, operation }: DesktopCall,
  name: Name,
  params: Omit<CallParams<Name>, 'displayId'>,
): Promise<CallResult<Name>> {
  const all = { ...params, displayId: desktop.displayId } as CallParams<Name>;
  return desktop.link.call(name, all, { signal: operation.signal });
}

export const desktopHandlers = {
  'screen.capture': (call, options) => screenOf(call.desktop).capture(call, options),
  'screen.watch': ({ desktop, operation, sink }, options) => screenOf(desktop).watch(operation, options, sink),
  async 'input.act'(call, params) {
    if (!params.capture) return act(call, params);
    const screen = screenOf(call.desktop);
    checkCapture(call.desktop.size, params.capture, 'capture.');
    const hasChanged = await screen.remember(call.operation);
    const acted = await act(call, params);
    const capture = await screen.capture(call, params.capture);
    return { ...acted, revision: capture.revision, capture, changed: hasChanged() };
  },
  'input.pointer': (call) => ask(call, 'input.pointer', {}),
  'window.list': (call) => ask(call, 'window.list', {}),
  'window.focus': async (call, { windowId }) => ({ revision: await focusWindow(call, windowId) }),
  'clipboard.read': (call) => ask(call, 'clipboard.read', {}),
  'clipboard.write': (call, { text }) => ask(call, 'clipboard.write', { claim: call.claim, text }),
} satisfies HandlersFor<'screen' | 'input' | 'window' | 'clipboard'>;
