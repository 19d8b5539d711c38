/**
 * A layer is a directory with a copy of each system file that differs from the image's. A file in `/usr` that a package
 * owns is copied only when dpkg has written it, and the deletion of an image's file is not recorded. That is why a rebind
 * undoes damage.
 */
import { mkdirSync, renameSync, rmSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { delay } from '../../base/async.js';
import { MiB } from '../../base/units.js';
import { ComputerError, ignoring } from '../../protocol/errors.js';
import { takeTurns, UNSETTLED_MS } from '../files/inspect.js';
import { programOf, userProcesses } from '../processes/tree.js';
import { DATABASE, isWrecked, listsIn, pathsIn } from './dpkg.js';
import { copyEntry, entriesIn, entryAt, namesIn } from './files.js';
import { isMadeByLinking } from './linked.js';
import { SCRIPTS } from './places.js';

/** Ours, the engine's, or of no lasting value. A setting of Chromium's can keep it from starting, and no check is quick. */
const LEFT_OUT = new Set([
  ...['/etc/chromium', '/etc/chromium.d'],
  ...[SCRIPTS, '/usr/bin/sudo', '/etc/hosts', '/etc/hostname', '/etc/resolv.conf', '/etc/mtab'],
  ...['/var/tmp', '/var/lib/xkb', '/var/lib/apt/lists', '/var/cache/apt'],
]);

/** Here only directories are copied, since programs fail without them. */
const PASSING = /^\/var\/(log|cache(?!\/debconf))\//;

/** These are small, and so are looked through even if `sudo` has not been used. */
const SMALL_TOPS = ['/usr/local', '/usr/opt', '/etc', '/var'];

/** dpkg's database is last, so an interrupted capture records no package without its files. */
const ALL_TOPS = ['/usr', '/etc', '/var'];

/** A smaller file is copied without asking whether the disk has room. */
const UNASKED_BYTES_MAX = 16 * MiB;

const DIVERSIONS = `${DATABASE}/diversions`;

export interface Surroundings {
  /** What has an earlier ctime is the image's. */
  sinceMs: number;
  hasRoomFor(bytes: number): Promise<boolean>;
}

interface Walk {
  isWhole: boolean;
  /** What has changed later is copied again next time. For a package's list, that takes in files which came too late. */
  settledMs: number;
  /** The files of the packages that dpkg has not touched since the last capture. */
  untouched: Set<string>;
  seen: Set<string>;
  /** The directories that were not looked into. */
  skipped: string[];
}

export class Layer {
  /** The ctime that each of the layer's paths had in the system when the two were the same. */
  readonly #stamps = new Map<string, number>();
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

  /** Without `isWhole`, it looks neither at the bulk of `/usr` nor at dpkg's database. */
  async capture(isWhole: boolean): Promise<void> {
    const settledMs = Date.now();
    if (isWhole) await delay(UNSETTLED_MS);
    const untouched = isWhole ? await this.#untouched() : new Set<string>();
    const walk: Walk = {
      isWhole,
      settledMs: isWhole ? settledMs : settledMs - UNSETTLED_MS,
      untouched,
      seen: new Set(),
      skipped: [],
    };
    const tops = isWhole ? ALL_TOPS : SMALL_TOPS;
    for (const top of tops) if (entryAt(top)?.isDirectory()) await this.#visit(top, walk);
    // What is missing may be the start of a wreck, which must not reach the layer.
    if (isWrecked() || userProcesses().some(({ pid }) => programOf(pid) === 'rm')) return;
    const isGone = (path: string) => {
      const holds = (directory: string) => path.startsWith(`${directory}/`);
      return !walk.seen.has(path) && !untouched.has(path) && tops.some(holds) && !walk.skipped.some(holds);
    };
    for (const path of [...this.#stamps.keys()].filter(isGone)) {
      if (entryAt(this.directory + path)) rmSync(this.directory + path, { recursive: true });
      this.#stamps.delete(path);
    }
  }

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

  async #visit(directory: string, walk: Walk): Promise<void> {
    const entries = directory === DATABASE && !walk.isWhole ? undefined : entriesIn(directory);
    if (!entries) return void walk.skipped.push(directory);
    for (const entry of entries) {
      const [path, isDirectory] = [`${directory}/${entry.name}`, entry.isDirectory()];
      if (LEFT_OUT.has(path) || (!isDirectory && (walk.untouched.has(path) || PASSING.test(path)))) continue;
      walk.seen.add(path);
      const stats = entryAt(path);
      if (stats && this.#isChanged(path, stats))
        await this.#copy(path, stats, walk).catch(ignoring('ENOENT', 'EACCES'));
      if (isDirectory) await this.#visit(path, walk);
    }
    await takeTurns();
  }

  #isChanged(path: string, stats: Stats | undefined): boolean {
    return stats !== undefined && stats.ctimeMs >= this.#sinceMs && stats.ctimeMs !== this.#stamps.get(path);
  }

  async #copy(path: string, stats: Stats, { settledMs, isWhole }: Walk): Promise<void> {
    if (!stats.isFile() && !stats.isDirectory() && !stats.isSymbolicLink()) return;
    if (stats.isSymbolicLink() && isMadeByLinking(path)) return;
    // Every backend changes the times of some directories, which is no reason to make a layer.
    if (stats.isDirectory() && !isWhole && !this.#stamps.has(path) && isImplied(path, stats)) return;
    if (stats.size > UNASKED_BYTES_MAX && !(await this.#hasRoomFor(stats.size)))
      throw new ComputerError('limit-exceeded', `The Computer's disk has no room to keep ${path}.`, {
        reason: 'disk_full',
        hint: 'Move it to /workspace, /opt or /srv, which need no copy.',
      });
    const [target, staged] = [this.directory + path, `${this.directory}.new`];
    const old = entryAt(target);
    if (old && old.isDirectory() !== stats.isDirectory()) rmSync(target, { recursive: true });
    mkdirSync(dirname(target), { recursive: true });
    rmSync(staged, { force: true });
    await copyEntry(path, stats.isDirectory() ? target : staged, stats);
    if (!stats.isDirectory()) renameSync(staged, target);
    this.#stamps.set(path, stats.ctimeMs <= settledMs ? stats.ctimeMs : 0);
  }
}

/** Whether the directory either comes into the layer with its entries, or is of no lasting value. */
function isImplied(directory: string, { mode }: Stats): boolean {
  return PASSING.test(`${directory}/`) || ((mode & 0o7777) === 0o755 && namesIn(directory).length > 0);
}
