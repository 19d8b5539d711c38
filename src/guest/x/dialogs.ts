import { Mutex } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { DIALOGS_MAX, type Dialog, type DialogNews } from '../../wire/dialogs.js';
import { factsOf, mainThreadMs, uptimeMs } from '../processes/tree.js';
import type { XConnection } from './connection.js';
import type { Targets } from './targets.js';
import { describe, managedWindows, pidOf } from './windows.js';

/**
 * A dialog that appears later than this after some input is never an effect of it, however busy its application was.
 */
const REACTION_MS_MAX = 10 * SECOND_MS;

/**
 * `restMs`: how long an application may sit idle before it opens the dialog that the input asked for. `textMs`: if the
 * Bot goes on typing text, how soon after the input the dialog must appear to count as its effect. For example, a Bot
 * may type a file name right after Ctrl+S.
 */
const WAIT = { click: { restMs: SECOND_MS, textMs: 0 }, key: { restMs: 3 * SECOND_MS, textMs: 3 * SECOND_MS } };

/** The flags PMinSize and PMaxSize of WM_NORMAL_HINTS. */
const HAS_SIZE_LIMITS = 0x30;

/** Input that may open a dialog. */
interface Expectation {
  cause: number;
  kind: keyof typeof WAIT;
  at: number;
  until: number;
  /** The application that had the focus, and its `mainThreadMs` at the time of the input. */
  receiver: Promise<{ pid?: number; workedMs: number } | undefined>;
}

/** Records each dialog as it appears, and whether the Bot's latest input caused it. */
export class Dialogs {
  readonly #x: XConnection;
  readonly #targets: Targets;
  readonly #scans = new Mutex();
  /** Every managed window. The value is undefined for a window that is not a dialog. */
  #windows = new Map<number, Dialog | undefined>();
  #scanned: Promise<void> = Promise.resolve();
  #isScanDue = false;
  #count = 0;
  #expected?: Expectation;

  constructor(x: XConnection, targets: Targets) {
    this.#x = x;
    this.#targets = targets;
    x.onEvent((event) => {
      if (event.name !== 'PropertyNotify' || event.atom !== x.atoms._NET_CLIENT_LIST_STACKING || this.#isScanDue)
        return;
      this.#isScanDue = true;
      this.#scanned = this.#scans.run(() => this.#scan()).catch(() => {});
    });
  }

  get count(): number {
    return this.#count;
  }

  /** As of the last event that was read from the server. */
  async current(): Promise<DialogNews> {
    await this.#scanned;
    const open = [...this.#windows.values()].filter((dialog) => dialog !== undefined);
    return { count: this.#count, open: open.slice(-DIALOGS_MAX) };
  }

  expect(kind: Expectation['kind']): void {
    const at = performance.now();
    const receiver = this.#receiver().catch(() => undefined);
    this.#expected = { cause: ++this.#count, kind, at, until: at + REACTION_MS_MAX, receiver };
  }

  noteText(): void {
    if (this.#expected) this.#expected.until = this.#expected.at + WAIT[this.#expected.kind].textMs;
  }

  /** The Bot has named this window, and so knows of it. */
  async choose(window: number): Promise<void> {
    await this.#scanned;
    const dialog = this.#windows.get(window);
    if (dialog) Object.assign(dialog, { cause: ++this.#count, isChosen: true });
  }

  async #scan(): Promise<void> {
    this.#isScanDue = false;
    const now = performance.now();
    const expected = this.#expected && now < this.#expected.until ? this.#expected : undefined;
    const windows = await managedWindows(this.#x);
    const entryOf = async (window: number) => {
      if (this.#windows.has(window)) return this.#windows.get(window);
      const title = await this.#titleIfDialog(window);
      if (title === undefined) return undefined;
      const isEffect =
        expected && !(await this.#isAlert(window)) && (await this.#follows(expected, window, now - expected.at));
      return { title, since: ++this.#count, cause: isEffect ? expected.cause : undefined };
    };
    this.#windows = new Map(await Promise.all(windows.map(async (window) => [window, await entryOf(window)] as const)));
  }

  async #receiver(): Expectation['receiver'] {
    const { pid } = await this.#targets.framed();
    return { pid, workedMs: pid ? mainThreadMs(pid) : 0 };
  }

  /** Whether the dialog's application has been idle for less than `restMs` in all since the input. */
  async #follows({ kind, receiver }: Expectation, dialog: number, elapsedMs: number): Promise<boolean> {
    const [before, pid = 0] = await Promise.all([receiver, pidOf(this.#x, dialog)]);
    const isNew = uptimeMs() - (factsOf(pid)?.startedAtMs ?? 0) < elapsedMs;
    const workedMs = pid === before?.pid ? mainThreadMs(pid) - before.workedMs : isNew ? mainThreadMs(pid) : 0;
    return elapsedMs - workedMs < WAIT[kind].restMs;
  }

  /**
   * An alert asks a question that the Bot could not foresee, such as whether to overwrite a changed file, and may come up
   * by itself at any click or shortcut. Toolkits give their alerts a fixed size, and let a file chooser be resized.
   */
  async #isAlert(dialog: number): Promise<boolean> {
    const hints = await this.#x.words(dialog, this.#x.atoms.WM_NORMAL_HINTS);
    const [flags = 0, , , , , leastWidth, leastHeight, mostWidth, mostHeight] = hints;
    return (flags & HAS_SIZE_LIMITS) === HAS_SIZE_LIMITS && leastWidth === mostWidth && leastHeight === mostHeight;
  }

  async #titleIfDialog(window: number): Promise<string | undefined> {
    const { atoms } = this.#x;
    const [described, types] = await Promise.all([
      describe(this.#x, window),
      this.#x.words(window, atoms._NET_WM_WINDOW_TYPE),
    ]);
    const isDialog = described?.info.transientFor !== undefined || types.includes(atoms._NET_WM_WINDOW_TYPE_DIALOG);
    return isDialog ? described?.info.title : undefined;
  }
}
