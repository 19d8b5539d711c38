import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { XConnection } from '../x/connection.js';
import { KeptProgram, type Surroundings } from './kept-program.js';

const START_MS_MAX = 20 * SECOND_MS;
const START_PROBE_MS = 10;

/** Input goes on without a window manager that takes longer than this to catch up. */
const SYNC_MS_MAX = 2 * SECOND_MS;

/** Keeps Openbox running on one display. */
export class WindowManager {
  readonly #x: XConnection;
  readonly #probe: number;
  readonly #program: KeptProgram;

  private constructor(x: XConnection, surroundings: Surroundings) {
    this.#x = x;
    this.#probe = x.hiddenWindow();
    // Openbox parses the locale's compose table anew at every change of the keymap, which takes far longer than typing.
    const variables = { XCOMPOSEFILE: '/dev/null' };
    this.#program = new KeptProgram(['/usr/bin/openbox', '--sm-disable'], surroundings, x.closed, variables);
  }

  /** Resolves once the window manager is handling requests, so that no window is mapped before it. */
  static async start(x: XConnection, surroundings: Surroundings): Promise<WindowManager> {
    const manager = new WindowManager(x, surroundings);
    const deadline = performance.now() + START_MS_MAX;
    while (!(await manager.sync(START_PROBE_MS))) {
      if (manager.#program.failure || performance.now() > deadline) {
        throw new ComputerError(
          'provider-failure',
          `Openbox did not start: ${manager.#program.failure?.message ?? 'timed out'}.`,
          {
            hint: "The Computer's image needs the package openbox.",
          },
        );
      }
    }
    return manager;
  }

  get pid(): number | undefined {
    return this.#program.pid;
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
}
