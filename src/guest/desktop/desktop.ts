import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { onAbort } from '../../protocol/async.js';
import type { Size } from '../../protocol/fields.js';
import { invalidated } from '../../protocol/revision.js';
import type { CallParams } from '../../wire/calls.js';
import { HOME } from '../../wire/guest.js';
import { Hands } from '../input/hands.js';
import { XConnection } from '../x/connection.js';
import { Targets } from '../x/targets.js';
import { Clipboard } from './clipboard.js';
import { Framebuffer } from './framebuffer.js';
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
  hands: Hands;
  clipboard: Clipboard;
  x: XConnection;
  windowManager: WindowManager;
  /** The X server and the window manager. */
  pids(): (number | undefined)[];
}

/** Starts one Bot's X server and window manager, and resolves when the desktop is painted. */
export async function startDesktop({ key, number, size, directory }: CallParams<'desktop.open'>): Promise<Desktop> {
  const cwd = join(HOME, directory);
  await mkdir(cwd, { recursive: true });
  const xvfb = await startXvfb(number, size);
  const lifetime = new AbortController();
  const close = () => lifetime.abort(invalidated('displayId'));
  const exited = new Promise((resolve) => xvfb.process.once('exit', resolve)).then(close);
  onAbort(lifetime.signal, () => xvfb.process.kill('SIGKILL'));
  try {
    const x = await XConnection.open(number, lifetime);
    x.client.ChangeWindowAttributes(x.root, { backgroundPixel: BACKGROUND_RGB });
    x.client.ClearArea(x.root, 0, 0, 0, 0, 0);
    const display = `:${number}`;
    const env = { ...process.env, DISPLAY: display, COMPUTERD_BOT_KEY: key };
    const windowManager = await WindowManager.start(x, { cwd, env });
    const targets = new Targets(x);
    return {
      key,
      display,
      cwd,
      size,
      displayId: randomUUID(),
      closed: lifetime.signal,
      exited,
      close,
      framebuffer: new Framebuffer(x, targets, xvfb.framebufferPath, size),
      targets,
      hands: new Hands(x, windowManager, targets),
      clipboard: new Clipboard(x),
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
