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

/** Opens a name without opening what it names, which a socket would not allow. Node has no constant for it. */
const O_PATH = 0o10000000;

const MEND_DELAY_MS = 5;
const RETRY_MS = 250;

/** The name that X clients connect to. It leads to the server or to a stand-in, and outlasts the emptying of `/tmp`. */
export class DisplaySocket {
  /** Always leads to the server. */
  readonly serverPath: string;
  readonly #path: string;
  readonly #closed: AbortSignal;
  /** Keeps the server's socket within reach when it has no name left. */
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

  /** Sends new clients to another socket, or with none to the server again. */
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
        // Not at once, or `rm -r` would find the directory filled again and fail.
        setTimeout(() => this.#mend(), MEND_DELAY_MS);
      }).on('error', () => {});
    } catch {
      // The host has no watch to spare, and a name that is removed stays so until the next takeover.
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
