import { FitAddon } from '@xterm/addon-fit';
import { Terminal } from '@xterm/xterm';
import { Condition } from '../../../base/async.js';
import { ignoring } from '../../../protocol/errors.js';
import type { Line } from '../../shared/line.js';

/** Each tab has a shell of its own, under a name that no Bot can take first. */
sessionStorage.computerdTerminal ??= `dashboard-${crypto.getRandomValues(new BigUint64Array(1))}`;

/** Shows a shell in `element` until it exits or `signal` aborts. A shell that is still running is joined. */
export async function runShell(
  line: Line,
  ids: { userId: string; forkId?: string; botId: string },
  element: HTMLElement,
  signal: AbortSignal,
): Promise<void> {
  const [terminal, fitting] = [new Terminal({ fontSize: 13, fontFamily: 'ui-monospace, monospace' }), new FitAddon()];
  const named = { ...ids, terminalId: sessionStorage.computerdTerminal };
  const sized = () => ({ ...named, cols: terminal.cols, rows: terminal.rows });
  const [typed, hasTyped] = [[] as string[], new Condition()];
  async function* keys() {
    for (;;) {
      await hasTyped.until(() => typed.length > 0, signal);
      yield new TextEncoder().encode(typed.splice(0).join(''));
    }
  }
  const resizing = new ResizeObserver(() => fitting.fit());
  try {
    terminal.loadAddon(fitting);
    terminal.open(element);
    fitting.fit();
    terminal.onData((text) => typed.push(text) && hasTyped.notify());
    terminal.focus();
    await line.call('terminal.open', sized(), { signal }).catch(ignoring('conflict'));
    await line.call('terminal.resize', sized(), { signal });
    // A failure shows in the stream too.
    terminal.onResize(() => line.call('terminal.resize', sized()).catch(() => {}));
    resizing.observe(element);
    const show = ({ bytes }: { bytes: Uint8Array }) => new Promise<void>((resolve) => terminal.write(bytes, resolve));
    await line.stream('terminal.attach', { ...named, upload: true }, signal, show, keys());
  } finally {
    resizing.disconnect();
    terminal.dispose();
  }
}
