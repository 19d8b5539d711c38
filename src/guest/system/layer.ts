/**
 * A layer is a directory with a copy of each system file that differs from the image's. A file in `/usr` that a package
 * owns is copied only when dpkg has written it, and the deletion of an image's file is not recorded. That is why a rebind
 * undoes damage. An edit of such a file is copied to `EDITS`, from where nothing is put back.
 */
import { mkdirSync, renameSync, rmSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { delay } from '../../base/async.js';
import { MiB } from '../../base/units.js';
import { ComputerError, ignoring } from '../../protocol/errors.js';
import { takeTurns, UNSETTLED_MS } from '../files/inspect.js';
import { programOf, userProcesses } from '../processes/tree.js';
import { DATABASE, editedAmong, isWrecked, listsIn, pathsIn } from './dpkg.js';
import { copyEntry, entryAt, linkAbove, namesIn, ownEntryAt } from './files.js';
import { isMadeByLinking } from './linked.js';
import { EDITS } from './places.js';
import { PASSING, survey } from './survey.js';

/** A smaller file is copied without asking whether the disk has room. */
const UNASKED_BYTES_MAX = 16 * MiB;

const DIVERSIONS = `${DATABASE}/diversions`;

/** These are captured again when the installer ends. */
const INSTALLERS_OWN = /^\/(usr|var\/lib\/(dpkg|apt)|var\/cache)\//;

const unlessUnreadable = ignoring('ENOENT', 'EACCES');

export interface Surroundings {
  /** What has an earlier ctime is the image's. */
  sinceMs: number;
  hasRoomFor(bytes: number): Promise<boolean>;
}

export class Layer {
  /** The ctime that each of the layer's paths had in the system when the two were the same. */
  readonly #stamps = new Map<string, number>();
  /** The ctime that each changed file of a package had when it was last compared with the package's. */
  readonly #compared = new Map<string, number>();
  readonly #sinceMs: number;
  readonly #hasRoomFor: Surroundings['hasRoomFor'];

  constructor(
    readonly directory: string,
    { sinceMs, hasRoomFor }: Surroundings,
  ) {
    this.#sinceMs = sinceMs;
    this.#hasRoomFor = hasRoomFor;
  }

  /** For a path that has just been put back from this layer. */
  noteRestored(path: string): void {
    this.#stamps.set(path, entryAt(path)?.ctimeMs ?? 0);
  }

  /**
   * Every backend changes the times of some directories. Unless `sudo` has run, that is no reason to make a layer.
   * `isTorn` means that a program wrote to its data during the copy. While programs are frozen the disk cannot be
   * measured, and the capture before has asked for room.
   */
  async capture({ isAfterSudo, isFrozen }: { isAfterSudo: boolean; isFrozen?: boolean }): Promise<{ isTorn: boolean }> {
    // What has changed later is copied again next time. For a package's list, that takes in files which came too late.
    const settledMs = Date.now();
    const stampOf = ({ ctimeMs }: Stats) => (ctimeMs <= settledMs ? ctimeMs : 0);
    await delay(UNSETTLED_MS);
    const { entries, unread } = await survey();
    const changed = [...entries].filter(([path, stats]) => this.#isChanged(path, stats) && isWorthCopying(path, stats));
    const isUnread = (path: string) => unread.some((directory) => path.startsWith(`${directory}/`));
    const gone = [...this.#stamps.keys()].filter(
      (path) => !entries.has(path) && !isUnread(path) && !ownEntryAt('', path),
    );
    const copy = async (path: string, stats: Stats, root: string) => {
      if (!isFrozen) await this.#requireRoom(path, stats);
      return copyInto(root, path, stats).catch(unlessUnreadable);
    };
    const files = changed.flatMap(([path, stats]) => (stats.isDirectory() ? [] : path));
    const mayBePackaged = [...files, ...gone].some((path) => path.startsWith('/usr/'));
    const untouched = mayBePackaged ? await this.#untouched() : new Set<string>();

    for (const [path, stats] of changed) {
      const isLeft = stats.isDirectory()
        ? !isAfterSudo && !this.#stamps.has(path) && isImplied(path, stats)
        : untouched.has(path);
      if (!isLeft && (await copy(path, stats, this.directory))) this.#stamps.set(path, stampOf(stats));
    }
    const unsure = new Map(
      changed.filter(
        ([path, stats]) => !stats.isDirectory() && untouched.has(path) && this.#compared.get(path) !== stats.ctimeMs,
      ),
    );
    const edited = await editedAmong(new Set([...unsure].flatMap(([path, stats]) => (stats.isFile() ? path : []))));
    for (const [path, stats] of unsure) {
      // A link in a directory's place must not push out the edits that are kept from that directory.
      const isEdit = stats.isFile() ? edited.has(path) : !ownEntryAt(EDITS, path)?.isDirectory();
      if (isEdit) await copy(path, stats, EDITS);
      this.#compared.set(path, stampOf(stats));
    }

    this.#drop(gone.filter((path) => !untouched.has(path)));
    return { isTorn: files.some((path) => !INSTALLERS_OWN.test(path) && this.#isChanged(path, entryAt(path))) };
  }

  #drop(paths: string[]): void {
    // What is missing may be the start of a wreck, which must not reach the layer.
    if (isWrecked() || userProcesses().some(({ pid }) => programOf(pid) === 'rm')) return;
    for (const path of paths) {
      if (ownEntryAt(this.directory, path)) rmSync(this.directory + path, { recursive: true });
      this.#stamps.delete(path);
    }
  }

  /** The files of the packages that dpkg has not touched since the last capture. */
  async #untouched(): Promise<Set<string>> {
    const [untouched, touched] = [new Set<string>(), [] as string[]];
    for (const list of listsIn()) {
      if (this.#isChanged(list, entryAt(list))) touched.push(list);
      else for (const path of pathsIn(list)) if (path.startsWith('/usr/')) untouched.add(path);
      await takeTurns();
    }
    for (const list of touched) for (const path of pathsIn(list)) untouched.delete(path);
    // A diversion moves a file of a package that is itself left alone.
    if (this.#isChanged(DIVERSIONS, entryAt(DIVERSIONS)))
      for (const root of ['', this.directory]) for (const path of pathsIn(DIVERSIONS, root)) untouched.delete(path);
    return untouched;
  }

  #isChanged(path: string, stats: Stats | undefined): boolean {
    return stats !== undefined && stats.ctimeMs >= this.#sinceMs && stats.ctimeMs !== this.#stamps.get(path);
  }

  async #requireRoom(path: string, stats: Stats): Promise<void> {
    if (stats.size > UNASKED_BYTES_MAX && !(await this.#hasRoomFor(stats.size)))
      throw new ComputerError('limit-exceeded', `The Computer's disk has no room to keep ${path}.`, {
        reason: 'disk_full',
        hint: 'Move it to /workspace, /opt or /srv, which need no copy.',
      });
  }
}

async function copyInto(root: string, path: string, stats: Stats): Promise<true> {
  const [target, staged] = [root + path, `${root}.new`];
  const link = linkAbove(root, path);
  if (link) rmSync(link);
  const old = entryAt(target);
  if (old && old.isDirectory() !== stats.isDirectory()) rmSync(target, { recursive: true });
  mkdirSync(dirname(target), { recursive: true });
  rmSync(staged, { force: true });
  await copyEntry(path, stats.isDirectory() ? target : staged, stats);
  if (!stats.isDirectory()) renameSync(staged, target);
  return true;
}

function isWorthCopying(path: string, stats: Stats): boolean {
  return stats.isSymbolicLink() ? !isMadeByLinking(path) : stats.isFile() || stats.isDirectory();
}

/** Whether the directory either comes into the layer with its entries, or is of no lasting value. */
function isImplied(directory: string, { mode }: Stats): boolean {
  return PASSING.test(`${directory}/`) || ((mode & 0o7777) === 0o755 && namesIn(directory).length > 0);
}
