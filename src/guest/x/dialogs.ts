import { Serial } from '../../protocol/async.js';
import { SECOND_MS } from '../../protocol/limits.js';
import { DIALOGS_MAX, type Dialog, type DialogNews } from '../../wire/dialogs.js';
import type { XConnection } from './connection.js';
import { describe, managedWindows } from './windows.js';

/** A dialog that comes up within this long of a click or a shortcut is taken for its effect. */
const REACTION_MS_MAX = 10 * SECOND_MS;

/** Notes each dialog as it comes up, and whether the Bot has just asked for one. */
export class Dialogs {
  readonly #x: XConnection;
  readonly #scans = new Serial();
  /** Every managed window. Those that are no dialogs have no entry of their own. */
  #windows = new Map<number, Dialog | undefined>();
  #scanned: Promise<void> = Promise.resolve();
  #isScanDue = false;
  #count = 0;
  #expected?: { cause: number; until: number; atLeastUntil: number };

  constructor(x: XConnection) {
    this.#x = x;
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

  /** Text that is typed next ends the expectation, but not before `patienceMs`. */
  expect(patienceMs: number): void {
    const now = performance.now();
    this.#expected = { cause: ++this.#count, until: now + REACTION_MS_MAX, atLeastUntil: now + patienceMs };
  }

  noteText(): void {
    if (this.#expected) this.#expected.until = this.#expected.atLeastUntil;
  }

  /** The Bot has named this window, and so knows of it. */
  async choose(window: number): Promise<void> {
    await this.#scanned;
    const dialog = this.#windows.get(window);
    if (dialog) dialog.cause = ++this.#count;
  }

  async #scan(): Promise<void> {
    this.#isScanDue = false;
    const cause = this.#expected && performance.now() < this.#expected.until ? this.#expected.cause : undefined;
    const windows = await managedWindows(this.#x);
    const entryOf = async (window: number) => {
      if (this.#windows.has(window)) return this.#windows.get(window);
      const title = await this.#titleIfDialog(window);
      return title === undefined ? undefined : { title, since: ++this.#count, cause };
    };
    this.#windows = new Map(await Promise.all(windows.map(async (window) => [window, await entryOf(window)] as const)));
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
