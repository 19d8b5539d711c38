/** An X server with its window manager, panel and session bus. Nothing here knows of a Bot. */
import { onAbort } from '../../base/async.js';
import type { Size } from '../../protocol/fields.js';
import { invalidated } from '../../protocol/revision.js';
import { busAddressOf, desktopVariables } from '../../wire/guest.js';
import type { AccessibilityBus } from '../accessibility/bus.js';
import { Recorder } from '../hold/recorder.js';
import type { UserPath } from '../processes/user-path.js';
import { XConnection } from '../x/connection.js';
import { DisplaySocket } from './display-socket.js';
import { KeptProgram } from './kept-program.js';
import { startPanel, untilPainted } from './panel.js';
import { WindowManager } from './window-manager.js';
import { startXvfb } from './xvfb.js';

const BACKGROUND_RGB = 0x2b3a55;

export interface DisplayDependencies {
  userPath: UserPath;
  accessibility: AccessibilityBus;
}

export type Display = Awaited<ReturnType<typeof startDisplay>>;

/** The variables of the programs on a display that starts now. */
export async function environmentOf(number: number, userPath: UserPath): Promise<NodeJS.ProcessEnv> {
  const PATH = await userPath.current();
  return { ...process.env, PATH, ...desktopVariables(`:${number}`) };
}

/** Resolves when the display is painted. */
export async function startDisplay(
  number: number,
  size: Size,
  cwd: string,
  { userPath, accessibility }: DisplayDependencies,
) {
  // A desktop works without the bus, whose failure is reported when a window is read.
  const described = accessibility.client().catch(() => {});
  const [xvfb, env] = await Promise.all([startXvfb(number, size), environmentOf(number, userPath), described]);
  const lifetime = new AbortController();
  const close = () => lifetime.abort(invalidated('displayId'));
  const exited = new Promise((resolve) => xvfb.process.once('exit', resolve)).then(close);
  onAbort(lifetime.signal, () => xvfb.process.kill('SIGKILL'));
  try {
    const socket = new DisplaySocket(number, lifetime.signal);
    const [x, feed] = await Promise.all([XConnection.open(number, lifetime), XConnection.open(number, lifetime)]);
    x.watchRoot();
    const recorder = await Recorder.start(x, feed);
    x.client.ChangeWindowAttributes(x.root, { backgroundPixel: BACKGROUND_RGB });
    x.client.ClearArea(x.root, 0, 0, 0, 0, 0);
    const surroundings = { cwd, env };
    // Each desktop has its own bus, or an application would open its next window on the desktop that started it first.
    const address = busAddressOf(`:${number}`);
    const bus = new KeptProgram(['/usr/bin/dbus-daemon', '--session', `--address=${address}`], surroundings, x.closed);
    const panel = await startPanel(x, size, surroundings);
    const windowManager = await WindowManager.start(x, surroundings);
    if (panel) await untilPainted(x, size);
    const pids = () => [xvfb.process.pid, windowManager.pid, panel?.pid, bus.pid];
    const { framebufferPath } = xvfb;
    return {
      number,
      size,
      surroundings,
      x,
      socket,
      recorder,
      windowManager,
      panel,
      framebufferPath,
      pids,
      close,
      exited,
    };
  } catch (error) {
    close();
    await exited;
    throw error;
  }
}
