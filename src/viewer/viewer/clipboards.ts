import { blobOf } from '../shared/images.js';
import type { Remote } from './remote.js';

/**
 * The person's clipboard and the desktop's. Each replaces the other only when it is the newer, since the person's may hold
 * a secret that the desktop's programs are not to read.
 */
export class Clipboards {
  readonly #remote: Remote;
  /** What each held when it was last seen. The person's can be seen only in a paste. */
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

  /** The write is begun during the key press, as Safari demands. Where it is not allowed, the Clipboard dialog still works. */
  afterCopy(): void {
    this.#hasCopied = true;
    const copied = this.#remote.readClipboard({ afterKey: true }).then((text) => {
      // Nothing was selected, or it was a terminal's interrupt.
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
