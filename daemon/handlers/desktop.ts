import { askDesktop } from '../../src/computers/link/calls.js';
import { deliver } from '../../src/fence/operation.js';
import { checkCapture } from '../../src/screen/screen.js';
import type { Services } from '../wiring/types.js';
import type { Handlers, HandlersFor } from './types.js';

export function desktopHandlers({
  screens,
  inputs,
}: Pick<Services, 'screens' | 'inputs'>): HandlersFor<'screen' | 'input' | 'window' | 'clipboard'> &
  Pick<Handlers, 'desktop.snapshot' | 'desktop.perform'> {
  return {
    'screen.capture': (call, options) => screens.of(call.desktop).capture(call, options),
    'screen.watch': ({ desktop, operation, sink }, options) => screens.of(desktop).watch(operation, options, sink),
    'screen.pointer': ({ desktop, operation, sink }) => screens.of(desktop).pointer.serve(sink, operation.signal),
    async 'screen.thumbnail'({ computer, operation }, { botId, maxWidth }) {
      const desktop = computer.lifecycle.backend?.desktops.running(botId);
      return { bytes: desktop && (await screens.of(desktop).thumbnail(maxWidth, operation.signal)) };
    },
    async 'input.act'(call, params) {
      const input = inputs.of(call.desktop);
      if (call.connection) input.releaseAfter(call.connection, call, params.actions);
      const [screen, { capture: options }] = [screens.of(call.desktop), params];
      if (!call.byHuman) screen.foresight.noteAction();
      if (!options) return input.act(call, params);
      checkCapture(call.desktop.size, options, 'capture.');
      return screen.comparing(call.operation, async () => {
        const acted = await input.act(call, params);
        const capture = await screen.capture(call, options);
        return { ...acted, revision: capture.revision, capture };
      });
    },
    'input.pointer': (call) => askDesktop(call, 'input.pointer', {}),
    'input.field': (call) => askDesktop(call, 'field.focused', {}),
    'desktop.snapshot': (call, params) => inputs.of(call.desktop).snapshot(call, params),
    'desktop.perform': (call, params) => inputs.of(call.desktop).perform(call, params),
    'window.list': (call) => askDesktop(call, 'window.list', {}),
    'window.focus': async (call, { windowId }) => ({
      revision: await inputs.of(call.desktop).focusWindow(call, windowId),
    }),
    'clipboard.read': (call) => askDesktop(call, 'clipboard.read', { fenceToken: call.fenceToken }),
    'clipboard.watch': ({ desktop: { link, displayId }, fenceToken, operation: { signal }, sink }) =>
      link.call('clipboard.watch', { displayId, fenceToken }, { signal, onItem: (item) => deliver(sink, item) }),
    'clipboard.write': (call, { text, leave }) =>
      askDesktop(call, 'clipboard.write', { fenceToken: call.fenceToken, text, leave }),
  };
}
