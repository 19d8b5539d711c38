import {
  closeSync,
  existsSync,
  type FSWatcher,
  linkSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  symlinkSync,
  watch,
} from 'node:fs';
import { basename, dirname } from 'node:path';
import { onAbort } from '../../base/async.js';
import { displaySocket } from '../x/connection.js';

/** Opens a path without opening the file itself, which would fail for a socket. Node has no constant for it. */
const O_PATH = 0o10000000;

const MEND_DELAY_MS = 5;
const RETRY_MS = 250;

/**
 * The socket path that X clients connect to. It leads to the X server or, during a takeover, to the filter. It is
 * restored if someone empties `/tmp`.
 */
export class DisplaySocket {
  /** Always leads to the server. */
  readonly serverPath: string;
  readonly #path: string;
  readonly #closed: AbortSignal;
  /** Keeps the server's socket reachable through `/proc` after all of its paths have been deleted. */
  readonly #handle: number;
  #standIn?: string;
  #watcher?: FSWatcher;

  constructor(
    readonly number: number,
    closed: AbortSignal,
  ) {
    this.#path = displaySocket(number);
    this.serverPath = `${dirname(this.#path)}/.server-${number}`;
    this.#closed = closed;
    this.#handle = openSync(this.#path, O_PATH);
    rmSync(this.serverPath, { force: true });
    linkSync(this.#path, this.serverPath);
    this.#watch();
    onAbort(closed, () => {
      this.#watcher?.close();
      closeSync(this.#handle);
    });
  }

  /** Sends new clients to the socket `standIn`, or to the X server again if that is undefined. */
  divert(standIn: string | undefined): void {
    this.#standIn = standIn;
    if (!this.#closed.aborted) this.#publish();
  }

  #publish(): void {
    const draft = `${this.serverPath}.next`;
    mkdirSync(dirname(this.#path), { recursive: true });
    if (!existsSync(this.serverPath)) symlinkSync(`/proc/${process.pid}/fd/${this.#handle}`, this.serverPath);
    rmSync(draft, { force: true });
    if (this.#standIn) symlinkSync(this.#standIn, draft);
    else linkSync(this.serverPath, draft);
    renameSync(draft, this.#path);
  }

  #watch(): void {
    const directory = dirname(this.#path);
    this.#watcher?.close();
    try {
      this.#watcher = watch(directory, (_, name) => {
        if (name !== basename(directory) && existsSync(this.#path) && existsSync(this.serverPath)) return;
        // Restoring the path at once would refill the directory under a running `rm -r`, which would then fail.
        setTimeout(() => this.#mend(), MEND_DELAY_MS);
      }).on('error', () => {});
    } catch {
      // The host is out of inotify watches. A deleted socket path then stays missing until the next takeover.
    }
  }

  #mend(): void {
    if (this.#closed.aborted) return;
    try {
      this.#publish();
      this.#watch();
    } catch {
      setTimeout(() => this.#mend(), RETRY_MS);
    }
  }
}
