import { type ChildProcess, spawn } from 'node:child_process';
import { onAbort } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { XConnection } from '../x/connection.js';

const START_MS_MAX = 20 * SECOND_MS;
const START_PROBE_MS = 10;

/** Input goes on without a window manager that takes longer than this to catch up. */
const SYNC_MS_MAX = 2 * SECOND_MS;

/** A window manager that dies sooner than this after its start is not started again at once. */
const RESTART_PAUSE_MS = SECOND_MS;

/** Keeps Openbox running on one display. */
export class WindowManager {
  readonly #x: XConnection;
  readonly #probe: number;
  #process?: ChildProcess;
  #failure?: Error;

  private constructor(x: XConnection) {
    this.#x = x;
    this.#probe = x.hiddenWindow();
    onAbort(x.closed, () => this.#process?.kill('SIGKILL'));
  }

  /** Resolves once the window manager is handling requests, so that no window is mapped before it. */
  static async start(x: XConnection, options: { cwd: string; env: NodeJS.ProcessEnv }): Promise<WindowManager> {
    const manager = new WindowManager(x);
    manager.#spawn(options);
    const deadline = performance.now() + START_MS_MAX;
    while (!(await manager.sync(START_PROBE_MS))) {
      if (manager.#failure || performance.now() > deadline) {
        throw new ComputerError(
          'provider-failure',
          `Openbox did not start: ${manager.#failure?.message ?? 'timed out'}.`,
          {
            hint: "The Computer's image needs the package openbox.",
          },
        );
      }
    }
    return manager;
  }

  get pid(): number | undefined {
    return this.#process?.pid;
  }

  /** Waits for the window manager to handle every earlier event, such as a click that gives focus. False on timeout. */
  async sync(milliseconds = SYNC_MS_MAX): Promise<boolean> {
    const { client, root, atoms } = this.#x;
    client.SendClientMessage(root, this.#probe, atoms._NET_REQUEST_FRAME_EXTENTS, 32, []);
    const answer = await this.#x.nextEvent(
      (event) =>
        event.name === 'PropertyNotify' && event.wid === this.#probe && event.atom === atoms._NET_FRAME_EXTENTS,
      milliseconds,
    );
    return answer !== undefined;
  }

  #spawn(options: { cwd: string; env: NodeJS.ProcessEnv }): void {
    if (this.#x.closed.aborted) return;
    const startedAt = performance.now();
    // Openbox parses the locale's compose table anew at every change of the keymap, which takes far longer than typing.
    const env = { ...options.env, XCOMPOSEFILE: '/dev/null' };
    this.#process = spawn('openbox', ['--sm-disable'], { ...options, env, stdio: 'ignore', detached: true });
    this.#process.on('error', (error) => {
      this.#failure = error;
    });
    this.#process.on('exit', () => {
      setTimeout(() => this.#spawn(options), Math.max(0, startedAt + RESTART_PAUSE_MS - performance.now()));
    });
  }
}
