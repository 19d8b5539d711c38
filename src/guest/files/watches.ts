import { type FSWatcher, readdirSync, watch } from 'node:fs';
import { codeOf } from '../../protocol/errors.js';
import { childOf, parentOf } from '../../wire/files.js';
import { decodeName, onDisk } from '../../wire/names.js';
import { peek, takeTurns } from './inspect.js';

/** The directory has gone or cannot be read. The scan reports the latter. */
const PASSING = ['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ENAMETOOLONG'];

interface Listener {
  isIgnored(directory: string): boolean;
  /** `isRename` means that the path has appeared or vanished. */
  onEvent(path: string, isRename: boolean): void;
  /** Whatever changed in this subtree before now may have raised no event. */
  onWatched(directory: string): void;
  onError(error: unknown): void;
}

interface Watched {
  watcher: FSWatcher;
  children: Set<string>;
}

/**
 * Keeps an inotify watch on each directory of a tree. Node's recursive watcher and chokidar both inspect every file, which
 * takes seconds in a large root. Finding the directories needs only their listings.
 */
export class Watches {
  /** Resolves once the directories that were there at the start are watched. */
  readonly ready: Promise<unknown>;
  readonly #top: string;
  readonly #listener: Listener;
  readonly #watched = new Map<string, Watched>();
  readonly #due = new Set<string>();
  #work: Promise<unknown>;
  #isClosed = false;

  constructor(top: string, listener: Listener) {
    this.#top = top;
    this.#listener = listener;
    this.ready = this.#add('');
    this.#work = this.ready;
  }

  /** For a directory that was found by other means. Its event may have been lost, as when the kernel's queue overflows. */
  ensure(directory: string): void {
    if (!this.#watched.has(directory)) this.#renew(directory);
  }

  close(): void {
    this.#isClosed = true;
    for (const watcher of this.#take('')) watcher.close();
  }

  /** A watch follows its inode, and the path may be another directory by now. So its subtree is watched afresh. */
  #renew(path: string): void {
    if (this.#due.has(path)) return;
    this.#due.add(path);
    this.#work = this.#work.then(async () => {
      this.#due.delete(path);
      const old = this.#take(path);
      const isWanted = this.#watched.has(parentOf(path)) && this.#isDirectory(path) && !this.#listener.isIgnored(path);
      if (isWanted && (await this.#add(path))) this.#listener.onWatched(path);
      for (const watcher of old) watcher.close();
    });
  }

  /** Resolves to whether the directory is now watched. It is listed after that, so no subdirectory is missed. */
  async #add(path: string): Promise<boolean> {
    if (this.#isClosed) return false;
    const absolute = onDisk(`${this.#top}/${path}`);
    const inside: string[] = [];
    try {
      const watcher = watch(absolute, 'buffer', (event, name) => this.#onEvent(path, name, event === 'rename'));
      this.#watched.set(path, { watcher: watcher.on('error', this.#listener.onError), children: new Set() });
      if (path !== '') this.#watched.get(parentOf(path))?.children.add(path);
      for (const entry of readdirSync(absolute, { withFileTypes: true, encoding: 'latin1' }))
        if (entry.isDirectory()) inside.push(childOf(path, decodeName(Buffer.from(entry.name, 'latin1'))));
    } catch (error) {
      if (!PASSING.includes(codeOf(error) ?? '')) this.#listener.onError(error);
    }
    await takeTurns();
    for (const directory of inside) if (!this.#listener.isIgnored(directory)) await this.#add(directory);
    return this.#watched.has(path);
  }

  #onEvent(directory: string, name: Buffer | null, isRename: boolean): void {
    const path = name?.length ? childOf(directory, decodeName(name)) : directory;
    if (isRename && path !== '' && (this.#watched.has(path) || this.#isDirectory(path))) this.#renew(path);
    this.#listener.onEvent(path, isRename);
  }

  #isDirectory(path: string): boolean {
    return peek(`${this.#top}/${path}`)?.isDirectory() === true;
  }

  /** Forgets a subtree, and returns its watchers. */
  #take(path: string, taken: FSWatcher[] = []): FSWatcher[] {
    const watched = this.#watched.get(path);
    if (!watched) return taken;
    this.#watched.delete(path);
    this.#watched.get(parentOf(path))?.children.delete(path);
    taken.push(watched.watcher);
    for (const child of watched.children) this.#take(child, taken);
    return taken;
  }
}
