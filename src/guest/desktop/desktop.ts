import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { onAbort } from '../../base/async.js';
import type { Size } from '../../protocol/fields.js';
import { invalidated } from '../../protocol/revision.js';
import type { CallParams } from '../../wire/calls.js';
import { HOME } from '../../wire/guest.js';
import { Hold, type HoldDependencies } from '../hold/hold.js';
import { Recorder } from '../hold/recorder.js';
import { InputRunner } from '../input/input-runner.js';
import { XConnection } from '../x/connection.js';
import { Dialogs } from '../x/dialogs.js';
import { Targets } from '../x/targets.js';
import { DisplaySocket } from './display-socket.js';
import { Framebuffer } from './framebuffer.js';
import { Selection } from './selection.js';
import { WindowManager } from './window-manager.js';
import { startXvfb } from './xvfb.js';

const BACKGROUND_RGB = 0x2b3a55;

export interface Desktop {
  key: string;
  /** The value of `DISPLAY`. */
  display: string;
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
  hold: Hold;
  x: XConnection;
  windowManager: WindowManager;
  /** The X server and the window manager. */
  pids(): (number | undefined)[];
}

/** Starts one Bot's X server and window manager, and resolves when the desktop is painted. */
export async function startDesktop(
  { key, number, size, directory }: CallParams<'desktop.open'>,
  surroundings: HoldDependencies,
): Promise<Desktop> {
  const cwd = join(HOME, directory);
  await mkdir(cwd, { recursive: true });
  const xvfb = await startXvfb(number, size);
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
    const env = { ...process.env, DISPLAY: display, COMPUTERD_BOT_KEY: key };
    const windowManager = await WindowManager.start(x, { cwd, env });
    const targets = new Targets(x);
    const dialogs = new Dialogs(x);
    const inputRunner = new InputRunner(x, windowManager, targets);
    const clipboard = new Selection(x, 'CLIPBOARD');
    return {
      key,
      display,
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
      hold: new Hold({ key, x, socket, recorder, windowManager, inputRunner, clipboard, ...surroundings }),
      x,
      windowManager,
      pids: () => [xvfb.process.pid, windowManager.pid],
    };
  } catch (error) {
    close();
    await exited;
    throw error;
  }
}
