/**
 * Finds an instant at which the state of a whole group is known. The group is listed, its changed files are copied, and
 * it is listed again. If the two listings agree, the copies show the group as it was between them. If they do not, the
 * same is done while ever more processes are paused, and only what has changed is copied again.
 */
import type { BigIntStats } from 'node:fs';
import { join } from 'node:path';
import { delay } from '../../base/async.js';
import { MiB, SECOND_MS } from '../../base/units.js';
import { codeOf } from '../../protocol/errors.js';
import type { Obstacle } from '../../wire/files.js';
import type { Group } from '../../wire/groups.js';
import type { Pauser } from '../processes/pauser.js';
import { digestOf, isSame, tooLarge } from './describe.js';
import type { DiskGuard } from './disk-guard.js';
import { fingerprintOf, peek, takeTurns, UNSETTLED_MS } from './inspect.js';
import type { OpenRoot } from './roots.js';
import { walk } from './scan.js';
import { linkOf, Writers } from './writers.js';

/** No process is paused for longer. A group that needs more is tried again later. */
const PAUSE_MS_MAX = 3 * SECOND_MS;

/** Files that show no sign of changing are copied all the same, in case they are deleted, up to this total size. */
const PRECAUTION_BYTES_MAX = 64 * MiB;

/** How long a writer that is partway through rewriting a file is given to finish. */
const MIDWAY_MS_MAX = SECOND_MS;
const MIDWAY_POLL_MS = 100;

/** Who is paused in each attempt: the group's `writers`, also programs that work `inside` the root, or `all`. */
const REACHES = ['none', 'writers', 'inside', 'all', 'all'] as const;
type Reach = (typeof REACHES)[number];

export interface Tools {
  pauser: Pauser;
  disk: DiskGuard;
}

export interface Request {
  scopes: Group;
  /** By path, the stamps of the files that the host has. A file that still has its stamp is not copied. */
  known: Map<string, string | null>;
  /** Files that have changed under an earlier read. */
  restless: Set<string>;
  fileBytesMax: number;
}

/** A listing of the group, and of the directories above it. */
export interface View {
  entries: Map<string, BigIntStats>;
  obstacles: Obstacle[];
  writers: Writers;
}

export class InstantFinder {
  hasPaused = false;
  /** Why `find` has failed. */
  problem = 'it does not hold still';
  readonly #root: OpenRoot;
  readonly #request: Request;
  readonly #tools: Tools;
  readonly #copied = new Set<string>();
  readonly #patientUntil = performance.now() + MIDWAY_MS_MAX;
  #precautionBytes = 0;

  constructor(root: OpenRoot, request: Request, tools: Tools) {
    this.#root = root;
    this.#request = request;
    this.#tools = tools;
  }

  /** Leaves in the root's `copies` those files of the view that might not stay as they are. */
  async find(signal: AbortSignal): Promise<View | undefined> {
    for (const reach of REACHES) {
      let view = await this.#attempt(reach, signal);
      while (view && this.#isMidway(view) && performance.now() < this.#patientUntil) {
        await delay(MIDWAY_POLL_MS, signal);
        view = await this.#attempt(reach, signal);
      }
      if (!view) continue;
      const isExact = (path: string) => {
        const stats = view.entries.get(path);
        return stats && this.#root.copies.get(path)?.fingerprint === fingerprintOf(stats);
      };
      this.#root.copies.drop([...this.#copied].filter((path) => !isExact(path)));
      return view;
    }
    this.#root.copies.drop(this.#copied);
    return undefined;
  }

  isChanged({ writers }: View, path: string, stats: BigIntStats): boolean {
    return writers.isMapped(stats) || this.#request.known.get(path) !== fingerprintOf(stats);
  }

  async #attempt(reach: Reach, signal: AbortSignal): Promise<View | undefined> {
    const view = await this.#look();
    if (reach === 'none') return this.#confirm(view, signal, { isPaused: false });
    const writing = new Set(
      [...view.entries.values()].flatMap((stats) => view.writers.of(stats)).map(({ pid }) => pid),
    );
    if (reach === 'writers' && writing.size === 0) return undefined;

    // What can be copied beforehand is, so that the pause is short.
    if (!(await this.#copy(view, signal))) return undefined;
    if (this.#recopyMs(view) > PAUSE_MS_MAX) {
      this.problem = 'it changes all the time, and is too large to be copied during a short pause';
      return undefined;
    }
    const isInside = (pid: number) => `${linkOf(pid, 'cwd')}/`.startsWith(`${this.#root.directory}/`);
    const isChosen = (pid: number) => reach === 'all' || writing.has(pid) || (reach === 'inside' && isInside(pid));
    const limit = new AbortController();
    const end = () => limit.abort();
    const timer = setTimeout(end, PAUSE_MS_MAX);
    signal.addEventListener('abort', end);
    this.hasPaused = true;
    try {
      return await this.#tools.pauser.during(isChosen, limit.signal, async () => {
        const confirmed = await this.#confirm(await this.#look(), limit.signal, { isPaused: true });
        return limit.signal.aborted ? undefined : confirmed;
      });
    } catch (error) {
      signal.throwIfAborted();
      if (!limit.signal.aborted) throw error;
      return undefined;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
    }
  }

  /** Copies what has changed, and resolves to the view if the group has stayed as it shows. */
  async #confirm(view: View, signal: AbortSignal, { isPaused }: { isPaused: boolean }): Promise<View | undefined> {
    await this.#copy(view, signal);
    // Times say nothing about a mapped file. So unless its writers stand still, it is compared with its copy.
    for (const [path, stats] of view.entries) {
      const mappers = view.writers.of(stats).filter(({ how }) => how === 'mapped');
      if (mappers.length === 0) continue;
      const copy = this.#root.copies.get(path);
      if (!copy) return undefined;
      if (isPaused && mappers.every(({ pid }) => this.#tools.pauser.holds(pid))) continue;
      const digest = (location: string) => digestOf(location, Number(stats.size), signal).catch(() => location);
      if ((await digest(copy.location)) !== (await digest(join(this.#root.directory, path)))) return undefined;
    }
    const after = await this.#look(view.writers);
    const moved = [...after.entries].filter(([path, stats]) => {
      const before = view.entries.get(path);
      if (before && !isSame(before, stats) && !view.writers.isAppendedTo(stats)) this.#request.restless.add(path);
      return !before || !isSame(before, stats);
    });
    return moved.length === 0 && after.entries.size === view.entries.size ? view : undefined;
  }

  /** Writers are looked up first, so that any which finishes unseen has changed the listing. */
  async #look(seen?: Writers): Promise<View> {
    const { scopes, known, fileBytesMax } = this.#request;
    const writers = seen ?? (await Writers.below(this.#root.directory));
    const { findings } = walk(this.#root, scopes, new Set(known.keys()));
    const view: View = { entries: new Map(), obstacles: [], writers };
    for (const finding of findings) {
      const obstacle = 'reason' in finding ? finding : tooLarge(finding.path, finding.stats, fileBytesMax);
      if (obstacle) view.obstacles.push(obstacle);
      else if ('stats' in finding) view.entries.set(finding.path, finding.stats);
      await takeTurns();
    }
    return view;
  }

  /** Resolves to false if there is no room for the copies. */
  async #copy(view: View, signal: AbortSignal): Promise<boolean> {
    const { copies } = this.#root;
    const changed = [...view.entries].filter(([path, stats]) => stats.isFile() && this.isChanged(view, path, stats));
    // After this wait, any further write gives a file other times than those in the view.
    const newestMs = changed.reduce((newest, [, { ctimeMs }]) => Math.max(newest, Number(ctimeMs)), 0);
    const unsettledMs = Math.min(newestMs + UNSETTLED_MS - Date.now(), UNSETTLED_MS);
    if (unsettledMs > 0) await delay(unsettledMs, signal);

    const due = changed.filter(
      ([path, stats]) => this.#isStale(view, path, stats) && this.#deservesCopy(view, path, stats),
    );
    copies.drop(due.map(([path]) => path));
    if (!(await this.#tools.disk.hasRoomFor(due.reduce((sum, [, { size }]) => sum + Number(size), 0)))) {
      this.problem = 'it keeps changing, and the disk has no room for a copy';
      return false;
    }
    for (const [path, stats] of due) {
      signal.throwIfAborted();
      this.#copied.add(path);
      // A file without a copy is read where it is, and that read reports what is wrong with it.
      await copies.make(path, stats).catch((error: unknown) => {
        if (!/^E[A-Z]+$/.test(codeOf(error) ?? '')) throw error;
      });
    }
    return true;
  }

  #isStale({ writers }: View, path: string, stats: BigIntStats): boolean {
    return writers.isMapped(stats) || this.#root.copies.get(path)?.fingerprint !== fingerprintOf(stats);
  }

  #deservesCopy({ writers }: View, path: string, stats: BigIntStats): boolean {
    if (this.#copied.has(path) || this.#request.restless.has(path)) return true;
    if (writers.of(stats).length > 0 && !writers.isAppendedTo(stats)) return true;
    if (this.#precautionBytes + Number(stats.size) > PRECAUTION_BYTES_MAX) return false;
    this.#precautionBytes += Number(stats.size);
    return true;
  }

  /** How long it took to copy the files that have changed again since. */
  #recopyMs(view: View): number {
    return [...this.#copied].reduce((sum, path) => {
      const now = peek(join(this.#root.directory, path));
      return now && this.#isStale(view, path, now) ? sum + (this.#root.copies.get(path)?.tookMs ?? 0) : sum;
    }, 0);
  }

  #isMidway(view: View): boolean {
    return [...view.entries.values()].some((stats) => view.writers.isMidway(stats));
  }
}
