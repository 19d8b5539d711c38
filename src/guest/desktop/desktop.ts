import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { onAbort } from '../../base/async.js';
import type { Size } from '../../protocol/fields.js';
import { invalidated } from '../../protocol/revision.js';
import type { CallParams } from '../../wire/calls.js';
import { busAddressOf, desktopVariables, HOME } from '../../wire/guest.js';
import type { AccessibilityBus } from '../accessibility/bus.js';
import { Hold, type HoldDependencies } from '../hold/hold.js';
import { Recorder } from '../hold/recorder.js';
import { InputRunner } from '../input/input-runner.js';
import type { UserPath } from '../processes/user-path.js';
import { XConnection } from '../x/connection.js';
import { Dialogs } from '../x/dialogs.js';
import { Targets } from '../x/targets.js';
import { DisplaySocket } from './display-socket.js';
import { Framebuffer } from './framebuffer.js';
import { KeptProgram } from './kept-program.js';
import { startPanel, untilPainted } from './panel.js';
import { Selection } from './selection.js';
import { WindowManager } from './window-manager.js';
import { startXvfb } from './xvfb.js';

const BACKGROUND_RGB = 0x2b3a55;

export type DesktopDependencies = HoldDependencies & { userPath: UserPath; accessibility: AccessibilityBus };

export interface Desktop {
  key: string;
  /** The value of `DISPLAY`. */
  display: string;
  /** The variables of the programs on it. */
  env: NodeJS.ProcessEnv;
  /** The Bot's directory. */
  cwd: string;
  size: Size;
  displayId: string;
  closed: AbortSignal;
  /** Resolves when the X server has gone, and its number is free again. */
  exited: Promise<void>;
  close(): void;
  framebuffer: Framebuffer;
  targets: Targets;
  inputRunner: InputRunner;
  dialogs: Dialogs;
  clipboard: Selection;
  accessibility: AccessibilityBus;
  hold: Hold;
  x: XConnection;
  windowManager: WindowManager;
  /** The X server, the window manager, the panel and the session bus. */
  pids(): (number | undefined)[];
}

/** Starts one Bot's X server and window manager, and resolves when the desktop is painted. */
export async function startDesktop(
  { key, number, size, directory }: CallParams<'desktop.open'>,
  { userPath, accessibility, ...surroundings }: DesktopDependencies,
): Promise<Desktop> {
  const cwd = join(HOME, directory);
  await mkdir(cwd, { recursive: true });
  // A desktop works without the bus, whose failure is reported when a window is read.
  const described = accessibility.client().catch(() => {});
  const [xvfb, PATH] = await Promise.all([startXvfb(number, size), userPath.current(), described]);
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
    const display = `:${number}`;
    const address = busAddressOf(display);
    const env = { ...process.env, PATH, ...desktopVariables(display, key) };
    // Each desktop has its own bus, or an application would open its next window on the desktop that started it first.
    const bus = new KeptProgram(['/usr/bin/dbus-daemon', '--session', `--address=${address}`], { cwd, env }, x.closed);
    const panel = await startPanel(x, size, { cwd, env });
    const windowManager = await WindowManager.start(x, { cwd, env });
    if (panel) await untilPainted(x, size);
    const targets = new Targets(x);
    const dialogs = new Dialogs(x);
    const inputRunner = new InputRunner(x, windowManager, targets);
    const clipboard = new Selection(x, 'CLIPBOARD');
    return {
      key,
      display,
      env,
      cwd,
      size,
      displayId: randomUUID(),
      closed: lifetime.signal,
      exited,
      close,
      framebuffer: new Framebuffer(x, targets, dialogs, xvfb.framebufferPath, size),
      targets,
      dialogs,
      inputRunner,
      clipboard,
      accessibility,
      hold: new Hold({ key, x, socket, recorder, windowManager, panel, inputRunner, clipboard, ...surroundings }),
      x,
      windowManager,
      pids: () => [xvfb.process.pid, windowManager.pid, panel?.pid, bus.pid],
    };
  } catch (error) {
    close();
    await exited;
    throw error;
  }
}
