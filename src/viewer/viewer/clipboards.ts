import { Condition, delay, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { blobOf } from '../shared/images.js';
import { hasMouse } from './pointing.js';
import type { Remote } from './remote.js';
import type { Session } from './session.js';
import { leaseIdOf } from './state.js';

/** A copy reaches the person's clipboard only this soon after their input, so no program can fill it behind their back. */
const COPY_MS_MAX = 5 * SECOND_MS;

/** A paste waits this long for a copy that was asked for just before it. */
const PASTE_WAIT_MS = SECOND_MS;

const UNSEEN_COPY =
  'Your browser hides your clipboard from menus here. To paste from it, use the keyboard or “Clipboard”.';

const IS_SAFARI = navigator.vendor.startsWith('Apple');

const READING = { name: 'clipboard-read' as PermissionName };

/** Undefined in a browser that asks at every read. */
const readingPermission = () =>
  navigator.permissions?.query(READING).then(
    ({ state }) => state,
    () => undefined,
  );

const readOwn = async () => navigator.clipboard?.readText().catch(() => undefined);

/**
 * Keeps the person's clipboard and the desktop's in step during a takeover. The person's goes to the desktop only if they
 * paste or send it, open a menu with a right click, or have just filled it, since it may hold an old secret.
 */
export class Clipboards {
  readonly #session: Session;
  readonly #remote: Remote;
  readonly #copied = new Condition();
  #desktop = '';
  #lastCopied = '';
  /** What the person's clipboard held when it was last seen. */
  #own?: string;
  #isDesktopNewer = false;
  #copies = 0;
  #awaitedCopy?: Promise<unknown>;

  constructor(session: Session, remote: Remote) {
    this.#session = session;
    this.#remote = remote;
    addEventListener('blur', () => {
      this.#session.set({ mayHaveCopied: true });
      this.#isDesktopNewer = false;
    });
    addEventListener('focus', () => void this.#followOwn());
    void this.#followDesktop();
  }

  get desktopText(): string {
    return this.#desktop;
  }

  /** For a shortcut that may copy. Safari lets a page write to the clipboard only if it begins during the key press. */
  expectCopy(): void {
    const before = this.#copies;
    const copied = this.#copied.until(() => this.#copies > before, AbortSignal.timeout(COPY_MS_MAX));
    this.#awaitedCopy = within(PASTE_WAIT_MS, copied, () => {}).catch(() => {});
    const text = copied.then(() => blobOf(new TextEncoder().encode(this.#lastCopied), 'text/plain'));
    const write = async () => navigator.clipboard.write([new ClipboardItem({ 'text/plain': text })]);
    if (IS_SAFARI) Promise.all([text, write()]).catch(() => {});
    else text.catch(() => {});
  }

  /** Gives the person what they have last copied on the desktop. */
  async copyAgain(): Promise<void> {
    const text = this.#lastCopied;
    if (text === '') return;
    try {
      await navigator.clipboard.writeText(text);
      this.#own = text;
    } catch {
      if (!IS_SAFARI)
        this.#session.say('Your browser kept that from your clipboard. You can take it from “Clipboard”.');
    }
  }

  /** `own` is the person's clipboard, as their paste has shown it. */
  paste(own: string, keys: string): void {
    this.#session.set({ mayHaveCopied: false });
    const awaited = this.#awaitedCopy;
    const copies = this.#copies;
    this.#remote.paste(keys, async () => {
      await awaited;
      const isOwnNewer = this.#copies === copies && (!this.#isDesktopNewer || own !== (this.#own ?? own));
      if (this.#copies === copies) this.#own = own;
      return own !== '' && isOwnNewer ? this.#sent(own) : undefined;
    });
  }

  /** For text that the person has put into the Clipboard dialog. */
  give(text: string, how: 'paste' | 'leave'): void {
    if (how === 'paste') this.#remote.paste('ctrl+v', async () => text);
    else this.#remote.write(text, { leave: true });
    this.#desktop = text;
    this.#isDesktopNewer = true;
    this.#session.set({ mayHaveCopied: false });
  }

  /** Whether `beforeMenu` has anything to do. */
  get mayBeUnseen(): boolean {
    return this.#session.state.mayHaveCopied === true;
  }

  /**
   * A menu's Paste knows only what is on the desktop's clipboard as the menu opens. So the person's goes there first, if it may
   * be newer. Firefox and Safari ask them, and Safari only if the read begins during the click.
   */
  async beforeMenu(): Promise<void> {
    if (!this.mayBeUnseen) return;
    const own = await readOwn();
    if (own === undefined) return this.#session.say(UNSEEN_COPY);
    this.#session.set({ mayHaveCopied: false });
    const isDesktopNewer = this.#isDesktopNewer && own === (this.#own ?? own);
    this.#own = own;
    if (own !== '' && !isDesktopNewer) this.#remote.write(this.#sent(own));
  }

  /** Sends what the person has copied elsewhere during the takeover, so that any menu pastes it. */
  async #followOwn({ mayAsk = false } = {}): Promise<void> {
    const permission = await readingPermission();
    if (!leaseIdOf(this.#session.state) || !(permission === 'granted' || (mayAsk && permission === 'prompt'))) return;
    const [own, before] = [await readOwn(), this.#own];
    this.#own = own ?? before;
    if (own && own !== (before ?? own)) this.#remote.write(this.#sent(own));
    if (own === '' || own === this.#desktop) this.#session.set({ mayHaveCopied: false });
  }

  #sent(text: string): string {
    this.#desktop = text;
    this.#isDesktopNewer = false;
    return text;
  }

  async #followDesktop(): Promise<never> {
    const session = this.#session;
    for (; ; await delay(SECOND_MS / 10)) {
      await session.until((state) => leaseIdOf(state) !== undefined && state.picture !== undefined);
      const [leaseId, over] = [leaseIdOf(session.state), new AbortController()];
      // Pinned to the picture, the call cannot wake a Computer that has gone to sleep since.
      const expect = { backendGeneration: session.state.picture?.backendGeneration };
      this.#own = undefined;
      this.#isDesktopNewer = false;
      this.#session.set({ mayHaveCopied: true });
      // Chrome asks once, and remembers. On a phone a long press, which asks by itself, is enough.
      void this.#followOwn({ mayAsk: hasMouse() });
      let count = 0;
      await Promise.race([
        session.line.stream('clipboard.watch', { leaseId, expect }, over.signal, ({ text }) =>
          this.#onDesktop(text, count++ === 0),
        ),
        session.until((state) => leaseIdOf(state) !== leaseId, over.signal),
      ]).catch(() => delay(SECOND_MS));
      over.abort();
      this.#desktop = '';
      this.#lastCopied = '';
    }
  }

  #onDesktop(text: string, isFirst: boolean): void {
    this.#desktop = text;
    if (isFirst || performance.now() - this.#remote.lastPressAt > COPY_MS_MAX) return;
    this.#isDesktopNewer = true;
    if (text === '') return;
    this.#lastCopied = text;
    this.#session.set({ mayHaveCopied: false });
    this.#copies++;
    this.#copied.notify();
    void this.copyAgain();
  }
}
