import { SECOND_MS } from '../../base/units.js';
import type { Point } from '../../wire/input.js';
import { isInJob, lineageOf } from '../processes/tree.js';
import type { XConnection } from '../x/connection.js';
import { ALT_MASK, isFunctionKey, KEYSYM, SHORTCUT_MASK } from '../x/constants.js';
import { askToActivate, isViewable, managedWindows, pidOf, topLevelOf, windowIn } from '../x/windows.js';
import { hasStarted, type Launch, launchInto } from './gestures.js';

/** A program may take this long to open the window that a click or a shortcut has asked it for. */
const OPENING_MS_MAX = 30 * SECOND_MS;

/** The window manager acts on a shortcut such as Alt+Tab, or on a click in the panel, within this time. */
const SWITCH_MS_MAX = SECOND_MS;

const LAUNCHES_KEPT_MAX = 32;
const REVERT_TO_POINTER_ROOT = 1;
const RETURN_KEYSYMS = [KEYSYM.return, KEYSYM.keypadEnter];
const ALT_KEYSYMS = [KEYSYM.alt, KEYSYM.rightAlt];
const TYPING_KEYSYMS = [KEYSYM.backspace, KEYSYM.shift, KEYSYM.rightShift, KEYSYM.capsLock];

const isCommand = (keysym: number) => isFunctionKey(keysym) && !TYPING_KEYSYMS.includes(keysym);

interface Starters {
  /** The prefix of the job ids of the commands that the lease's holder runs. */
  jobPrefix(): string;
  managerPid(): number | undefined;
  panelPid(): number | undefined;
}

/** For the length of one takeover, keeps the focus among the windows that the person has chosen or opened. */
export class FocusKeeper {
  /** The process that the person's last click or key went to. */
  inUse?: number;
  readonly #x: XConnection;
  readonly #starters: Starters;
  /** The windows that have had the focus legitimately, the latest last. */
  #history: number[] = [];
  /** The latest window of `#history`, while it exists, and the exact subwindow that had the focus. */
  #kept?: { window: number; focus: number };
  #refused: number[] = [];
  #launches: Launch[] = [];
  /** Every process that has been in use. */
  readonly #used = new Set<number | undefined>();
  #chosen?: number;
  #asked?: { pid?: number; until: number };
  #switchingUntil = 0;

  constructor(x: XConnection, starters: Starters) {
    this.#x = x;
    this.#starters = starters;
  }

  async start(): Promise<void> {
    const [stack, focus] = await Promise.all([managedWindows(this.#x), this.#x.focus()]);
    const window = await topLevelOf(this.#x, focus);
    this.#history = window === undefined ? [] : stack;
    if (window !== undefined) this.#keep(window, focus);
  }

  /** The process of the window that the person's keys go to. */
  async focusedPid(): Promise<number | undefined> {
    return this.#kept && pidOf(this.#x, this.#kept.window);
  }

  /** The process with the focus, and those that the person has clicked or typed in. */
  async chosenPids(): Promise<Set<number | undefined>> {
    return new Set([...this.#used, await this.focusedPid()]);
  }

  /** Changes when the person turns to another program or window. */
  get attention(): string {
    return `${this.inUse} ${this.#kept?.window}`;
  }

  choose(window: number): void {
    this.#chosen = window;
  }

  /** The person has asked this program for something, so its next window is theirs. */
  expect(pid: number | undefined): void {
    this.#asked = { pid, until: performance.now() + OPENING_MS_MAX };
  }

  hasStarted(pid: number): boolean {
    const lineage = lineageOf(pid);
    return isInJob(pid, this.#starters.jobPrefix()) || this.#launches.some((launch) => hasStarted(launch, lineage));
  }

  /**
   * Call it before a button goes down or up. `at` defaults to the pointer's position. `isGrabbed` means that the
   * program in use has grabbed the pointer, and so gets every click.
   */
  async noteClick(at: Point | undefined, isGrabbed: boolean): Promise<void> {
    const x = this.#x;
    const { child } = await (at
      ? x.ask<{ child: number }>((done) => x.client.TranslateCoordinates(x.root, x.root, at.x, at.y, done))
      : x.pointer());
    if (!child) return;
    this.#chosen = await windowIn(x, child);
    const pid = await pidOf(x, this.#chosen ?? child);
    if (pid !== undefined && pid === this.#starters.panelPid())
      this.#switchingUntil = performance.now() + SWITCH_MS_MAX;
    this.#noteLaunch(pid);
    if (!isGrabbed) this.#use(pid);
  }

  /** Call it before these keys go down. */
  async noteKeys(keysyms: number[]): Promise<void> {
    const [{ keyMask }, pid] = await Promise.all([this.#x.pointer(), this.focusedPid()]);
    this.#use(pid);
    if (keyMask & ALT_MASK || keysyms.some((keysym) => ALT_KEYSYMS.includes(keysym)))
      this.#switchingUntil = performance.now() + SWITCH_MS_MAX;
    if (keysyms.some((keysym) => RETURN_KEYSYMS.includes(keysym))) {
      // The window manager's menu takes keys without taking the focus.
      this.#noteLaunch(this.#starters.managerPid());
      this.#noteLaunch(pid);
    } else if (pid && (keyMask & SHORTCUT_MASK || keysyms.some(isCommand))) this.expect(pid);
    // Someone who types text is not waiting for a window.
    else this.#asked = undefined;
  }

  /** Takes the focus back from a window that has stolen it. */
  async restore(): Promise<void> {
    const x = this.#x;
    const [focus, managed] = await Promise.all([x.focus(), managedWindows(x)]);
    this.#forgetAllBut(managed);
    if (focus === this.#kept?.focus) return;
    const window = await topLevelOf(x, focus);
    const last = this.#kept?.window;
    if (window !== undefined && (window === last || (await this.welcomes(window)))) return this.#keep(window, focus);
    const shown = await Promise.all(this.#history.map((known) => isViewable(x, known)));
    const rightful = this.#history.findLast((_, index) => shown[index]);
    if (!rightful) return window === undefined ? undefined : this.#keep(window, focus);
    if (window === undefined) {
      // No top-level window has the focus. The focus may be moving to another window, or be in the program's menu.
      const isOnItsWay = rightful !== last || (this.#chosen ?? last) !== last;
      if (isOnItsWay || (focus > 1 && (await pidOf(x, focus)) === (await this.focusedPid()))) return;
    } else {
      // If the person's window has gone, any other may have the focus, unless it has tried to steal the focus before.
      if (rightful !== last && !this.#refused.includes(window)) return this.#keep(window, focus);
      if (!this.#refused.includes(window)) this.#refused.push(window);
    }
    x.client.SetInputFocus((rightful === last && this.#kept?.focus) || rightful, REVERT_TO_POINTER_ROOT);
    askToActivate(x, rightful);
  }

  async welcomes(window: number): Promise<boolean> {
    if (window === this.#chosen || performance.now() < this.#switchingUntil) return true;
    const { _NET_WM_STATE, _NET_WM_STATE_MODAL } = this.#x.atoms;
    const [pid, focusedPid, states] = await Promise.all([
      pidOf(this.#x, window),
      this.focusedPid(),
      this.#x.words(window, _NET_WM_STATE),
    ]);
    if (pid === undefined) return false;
    // A program with a modal dialog takes keys only in that dialog.
    if (pid === focusedPid && states.includes(_NET_WM_STATE_MODAL)) return true;
    if (pid === this.#asked?.pid && performance.now() < this.#asked.until) return true;
    return !this.#history.includes(window) && this.hasStarted(pid);
  }

  /** X reuses window ids, so the id of a closed window may come back as another program's. */
  #forgetAllBut(windows: number[]): void {
    const exists = (window: number | undefined) => window !== undefined && windows.includes(window);
    this.#history = this.#history.filter(exists);
    this.#refused = this.#refused.filter(exists);
    if (!exists(this.#chosen)) this.#chosen = undefined;
    if (!exists(this.#kept?.window)) this.#kept = undefined;
  }

  #use(pid: number | undefined): void {
    this.inUse = pid;
    this.#used.add(pid);
  }

  #keep(window: number, focus: number): void {
    this.#history = [...this.#history.filter((known) => known !== window), window];
    this.#kept = { window, focus };
    this.#refused = this.#refused.filter((known) => known !== window);
    if (this.#chosen === window) this.#chosen = undefined;
  }

  #noteLaunch(pid: number | undefined): void {
    if (pid === undefined) return;
    this.expect(pid);
    this.#launches = [...this.#launches, launchInto(pid)].slice(-LAUNCHES_KEPT_MAX);
  }
}
