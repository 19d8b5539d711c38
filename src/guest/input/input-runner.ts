import { delay, Mutex, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Target } from '../../protocol/revision.js';
import type { CallParams } from '../../wire/calls.js';
import type { Point, Step } from '../../wire/input.js';
import { watchDrawing } from '../desktop/settle.js';
import type { WindowManager } from '../desktop/window-manager.js';
import { Work } from '../desktop/work.js';
import type { Guard, Turn } from '../gate.js';
import type { XConnection } from '../x/connection.js';
import { KEYSYM } from '../x/constants.js';
import type { Targets } from '../x/targets.js';
import { Devices } from './devices.js';
import { checkFocus, type WantedFocus } from './focus-check.js';
import { Keyboard } from './keyboard.js';
import { Keymap } from './keymap.js';
import { Presses } from './presses.js';
import { caughtUp } from './reader.js';
import { reserveInput, xtestSource } from './sources.js';
import { isPress, type TargetCheck, WHEEL_BUTTONS } from './target-check.js';

/** Toolkits start a drag, and find its target, only from a series of moves that they have time to answer. */
const DRAG_MOVES_MIN = 12;
const DRAG_MOVE_MS = 16;
const DRAG_REST_MS = 80;

/** A takeover waits this long for an application that does not read its keys. */
const READ_MS_MAX = 3 * SECOND_MS;

const ACTIVATING_KEYSYMS = [KEYSYM.return, KEYSYM.keypadEnter, KEYSYM.space, KEYSYM.alt];

/** Runs batches of input on one display, one batch at a time. */
export class InputRunner {
  readonly #x: XConnection;
  readonly #windowManager: WindowManager;
  readonly #targets: Targets;
  readonly #devices: Devices;
  readonly #keymap: Keymap;
  readonly #keyboard: Keyboard;
  readonly #batches = new Mutex();
  readonly #presses: Presses;
  /** The frame (the child of the root window) that the last click was on. */
  #clickedOn?: Promise<number | undefined>;

  constructor(x: XConnection, windowManager: WindowManager, targets: Targets) {
    this.#targets = targets;
    this.#x = x;
    this.#windowManager = windowManager;
    this.#presses = new Presses(windowManager);
    this.#devices = new Devices(xtestSource(x));
    this.#keymap = new Keymap(x);
    this.#keyboard = new Keyboard(x, this.#devices, this.#keymap, windowManager);
  }

  /** By `performance.now()`. */
  get lastEventAt(): number {
    return this.#devices.lastEventAt;
  }

  /**
   * Resolves once the X server has processed every event. The result has the target that the batch has chosen. On
   * failure, all keys and buttons are released, and the error says how far the batch got.
   */
  act(
    { steps, settle, ...wanted }: Pick<CallParams<'input.act'>, 'steps' | 'settle'> & WantedFocus,
    turn: Turn,
    targetCheck: TargetCheck,
  ): Promise<{ target?: Target; settled?: boolean }> {
    return this.#batches.run(async () => {
      const progress = { actions: 0, characters: 0 };
      await this.#presses.handled();
      const hasAsked = await checkFocus(this.#x, this.#targets, wanted).catch((error: unknown) =>
        Promise.reject(ComputerError.from(error).with({ progress })),
      );
      const drawing = settle && watchDrawing(this.#x);
      // Plain text does not move the focus. So if the batch ends in plain text, the target is read before that text: a
      // window that appears during the typing is not the Bot's choice.
      const lastChoice = steps.findLastIndex(mayMoveFocus);
      let beforeText: { target?: Target } | undefined;
      try {
        const work = settle && (await Work.ofFocus(this.#x));
        for (const [index, step] of steps.entries()) {
          await this.#presses.handled();
          if (step.type === 'type' && index > lastChoice) beforeText ??= { target: await this.#targets.current() };
          await targetCheck.before(step, { isSynced: hasAsked && index === 0 });
          turn.guard();
          await this.#run(step, { ...turn, aim: targetCheck.aim }, () => progress.characters++);
          progress.actions++;
          progress.characters = 0;
        }
        // In the other cases, the query for the target below confirms that the server has processed the input.
        if (settle || beforeText) await Promise.all([this.#presses.handled(), this.#x.sync()]);
        // A chord may have been a shortcut of the window manager, and have moved the focus.
        if (steps.some(({ type }) => type === 'chord' || type === 'key'))
          await this.#presses.handled().then(() => this.#windowManager.sync());
        const inputRead = () => this.#keyboard.awaitRead(turn.signal);
        const inputAt = this.#devices.lastEventAt;
        const settled =
          settle &&
          work &&
          (await drawing?.settled(
            { ...settle, inputAt, inputRead, work, mayActivate: mayActivate(steps.at(-1)) },
            turn.signal,
          ));
        return { settled, ...(beforeText ?? { target: await this.#targetAfter(steps.at(-1)) }) };
      } catch (error) {
        this.#releaseAll();
        throw ComputerError.from(error).with({ progress });
      } finally {
        drawing?.stop();
      }
    });
  }

  /**
   * Releases all keys and buttons, and waits for the application to read that. Only its guard stops a running batch.
   */
  async letGo(): Promise<void> {
    this.#releaseAll();
    const allRead = Promise.all([this.#presses.handled(), this.#x.sync()]).then(() => this.#keyboard.awaitRead());
    // A display that has died holds no keys.
    await within(READ_MS_MAX, allRead, () => false).catch(() => {});
  }

  /** Makes this runner the only source of input that takes effect. Resolves to a function that ends the reservation. */
  async reserve(): Promise<() => Promise<void>> {
    const { source, end } = await reserveInput(this.#x);
    const { version } = this.#keymap;
    this.#devices.use(source);
    return async () => {
      this.#devices.use(xtestSource(this.#x));
      await end();
      if (this.#keymap.version !== version) this.#keymap.repeatChanges();
    };
  }

  #releaseAll(): void {
    this.#devices.releaseAll();
    this.#keyboard.restoreCapsLock();
  }

  async #run(step: Step, turn: Turn & Pick<TargetCheck, 'aim'>, onTyped: () => void): Promise<void> {
    switch (step.type) {
      case 'click':
        return this.#keyboard.hold(step.hold, turn, () => this.#click(step, turn));
      case 'button':
        return step.down ? this.#press(step.button, turn.guard) : this.#devices.releaseButton(step.button);
      case 'drag':
        return this.#keyboard.hold(step.hold, turn, () => this.#drag(step.path, step.button, turn));
      case 'type':
        return this.#keyboard.type(step.keysyms, turn, onTyped);
      case 'chord':
        for (let done = 0; done < step.repeat; done++) {
          await this.#keyboard.hold(step.keysyms, turn, async () => {
            if (step.holdMs > 0) await delay(step.holdMs, turn.signal);
          });
        }
        return;
      case 'key':
        return step.down ? this.#keyboard.down(step.keysym, turn) : this.#keyboard.up(step.keysym);
      case 'releaseAll':
        return this.#devices.releaseAll();
      case 'wait':
        return delay(step.milliseconds, turn.signal);
    }
  }

  async #click({ at, buttons, hold }: Extract<Step, { type: 'click' }>, { guard }: Turn): Promise<void> {
    this.#devices.move(at, guard);
    this.#clickedOn = this.#x.pointer().then(
      ({ child }) => child,
      () => undefined,
    );
    for (const [index, button] of buttons.entries()) {
      if (index > 0) await this.#presses.handled();
      this.#press(button, guard);
      this.#devices.releaseButton(button);
    }
    if (hold.length > 0) await this.#presses.handled();
  }

  #press(button: number, guard: Guard): void {
    this.#devices.pressButton(button, guard);
    if (!WHEEL_BUTTONS.includes(button)) this.#presses.note();
  }

  /** A click on the focused window does not move the focus, so the reply need not wait for the window manager. */
  async #targetAfter(last: Step | undefined): Promise<Target | undefined> {
    if (last?.type === 'click') {
      const { frame, target } = await this.#targets.framed();
      if (frame !== undefined && frame === (await this.#clickedOn)) return target;
    }
    await this.#presses.handled();
    return this.#targets.current();
  }

  async #drag(path: Point[], button: number, turn: Turn): Promise<void> {
    const [start, ...rest] = interpolate(path, DRAG_MOVES_MIN);
    const end = rest.at(-1);
    if (!start || !end) return;
    const moveTo = async (point: Point, restMs: number) => {
      this.#devices.move(point, turn.guard);
      await caughtUp(this.#x, await this.#x.focus(), turn.signal);
      await delay(restMs, turn.signal);
    };
    this.#devices.move(start, turn.guard);
    this.#press(button, turn.guard);
    await this.#presses.handled();
    for (const point of rest) await moveTo(point, DRAG_MOVE_MS);
    await delay(DRAG_REST_MS, turn.signal);
    await moveTo(end, DRAG_REST_MS);
    this.#devices.releaseButton(button);
    // Until the drop is over, the application swallows clicks.
    await moveTo(end, DRAG_REST_MS);
  }
}

/** Whether the step may activate a button: Enter, the space bar, or a letter with Alt. */
function mayActivate(step: Step | undefined): boolean {
  if (step?.type === 'type') return step.keysyms.at(-1) === KEYSYM.return;
  return step?.type === 'chord' && step.keysyms.some((keysym) => ACTIVATING_KEYSYMS.includes(keysym));
}

function mayMoveFocus(step: Step): boolean {
  if (step.type === 'type') return step.keysyms.includes(KEYSYM.return);
  if (step.type === 'click') return isPress(step);
  return step.type !== 'wait';
}

/** The path with points added on its segments, so that it has at least `moves` moves. */
function interpolate(path: Point[], moves: number): Point[] {
  const parts = Math.ceil(moves / (path.length - 1));
  return path.flatMap((to, index) => {
    const from = path[index - 1];
    if (!from) return [to];
    return Array.from({ length: parts }, (_, part) => ({
      x: Math.round(from.x + ((to.x - from.x) * (part + 1)) / parts),
      y: Math.round(from.y + ((to.y - from.y) * (part + 1)) / parts),
    }));
  });
}
