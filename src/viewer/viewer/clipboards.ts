import { blobOf } from '../shared/images.js';
import type { Remote } from './remote.js';

/**
 * Syncs the person's clipboard with the desktop's. One overwrites the other only if it is newer, since the person's
 * clipboard may hold an old secret that the desktop's programs must not read.
 */
export class Clipboards {
  readonly #remote: Remote;
  /** What each clipboard held when last seen. The page can see the person's clipboard (`own`) only during a paste. */
  #seen: { desktop?: string; own?: string } = {};
  #lastCopied?: string;
  #hasCopied = false;

  constructor(remote: Remote) {
    this.#remote = remote;
  }

  /** The person is back from elsewhere, where they may have copied something. */
  async onReturn(): Promise<void> {
    this.#hasCopied = false;
    this.#seen = {};
    if (this.#remote.isInControl) this.#seen.desktop = await this.#remote.readClipboard();
  }

  /**
   * Copies the desktop's clipboard to the person's. Safari requires the write to begin during the key press. If the
   * browser forbids the write, the Clipboard dialog still works.
   */
  afterCopy(): void {
    this.#hasCopied = true;
    const copied = this.#remote.readClipboard({ afterKey: true }).then((text) => {
      // Nothing was selected, or the Ctrl+C was an interrupt in a terminal.
      if (!text || (text === this.#seen.desktop && text !== this.#lastCopied)) throw new Error('Nothing was copied.');
      this.#seen = { desktop: text };
      this.#lastCopied = text;
      return text;
    });
    const write = async () => {
      await navigator.clipboard.write([
        new ClipboardItem({
          'text/plain': copied.then((text) => blobOf(new TextEncoder().encode(text), 'text/plain')),
        }),
      ]);
      this.#seen.own = await copied;
    };
    Promise.all([copied, write()]).catch(() => {});
  }

  paste(own: string, keys: string): void {
    const { own: before } = this.#seen;
    this.#remote.paste(keys, (desktop) => {
      const isDesktopNewer = this.#hasCopied || desktop !== (this.#seen.desktop ?? desktop);
      const isOwnNewer = own !== '' && (before === undefined ? !isDesktopNewer : own !== before);
      if (isOwnNewer) this.#seen = { desktop: own, own };
      return isOwnNewer ? own : undefined;
    });
  }
}
