import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Size } from '../../protocol/fields.js';
import type { CallParams } from '../../wire/calls.js';
import { HOME } from '../../wire/guest.js';
import type { AccessibilityBus } from '../accessibility/bus.js';
import { Hold, type HoldDependencies } from '../hold/hold.js';
import { InputRunner } from '../input/input-runner.js';
import type { XConnection } from '../x/connection.js';
import { Dialogs } from '../x/dialogs.js';
import { Targets } from '../x/targets.js';
import type { Displays } from './displays.js';
import { Framebuffer } from './framebuffer.js';
import { Selection } from './selection.js';
import type { WindowManager } from './window-manager.js';

export type DesktopDependencies = HoldDependencies & { displays: Displays; accessibility: AccessibilityBus };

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

/** Resolves when the Bot's desktop is painted. */
export async function startDesktop(
  { key, number, size, directory }: CallParams<'desktop.open'>,
  { displays, accessibility, ...surroundings }: DesktopDependencies,
): Promise<Desktop> {
  const display = await displays.start(number, size, join(HOME, directory));
  const { x, socket, recorder, windowManager, panel, close, exited } = display;
  try {
    const targets = new Targets(x);
    const dialogs = new Dialogs(x, targets);
    const inputRunner = new InputRunner(x, windowManager, targets);
    const clipboard = new Selection(x, 'CLIPBOARD');
    return {
      key,
      display: `:${number}`,
      ...display.surroundings,
      size,
      displayId: randomUUID(),
      closed: x.closed,
      exited,
      close,
      framebuffer: new Framebuffer(x, targets, dialogs, display.framebufferPath, size),
      targets,
      dialogs,
      inputRunner,
      clipboard,
      accessibility,
      hold: new Hold({ key, x, socket, recorder, windowManager, panel, inputRunner, clipboard, ...surroundings }),
      x,
      windowManager,
      pids: display.pids,
    };
  } catch (error) {
    close();
    await exited;
    throw error;
  }
}
