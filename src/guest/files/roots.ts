import { createHash } from 'node:crypto';
import { chmodSync, rmSync } from 'node:fs';
import { mkdir, readFile, realpath, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ComputerError, ignoring } from '../../protocol/errors.js';
import type { GuestEvent, RootOptions } from '../../wire/calls.js';
import { HOME, OWN_DIRECTORY } from '../../wire/guest.js';
import { Copies } from './copies.js';
import { Grouping } from './grouping.js';
import type { Hints } from './hints.js';
import { IgnoreRules, readRules } from './ignore-rules.js';
import { modeOf, statOf } from './inspect.js';
import { flush, STAGING, stagingPath } from './staging.js';
import { RootWatcher } from './watcher.js';

/** Markers are kept outside the roots, so that a new root is an empty directory. */
const MARKERS = `${HOME}/${OWN_DIRECTORY}/markers`;

const READ_ONLY_MODE = 0o555;

export interface OpenRoot {
  directory: string;
  readOnly: boolean;
  rules: IgnoreRules;
  grouping: Grouping;
  copies: Copies;
  watcher?: RootWatcher;
  hints?: Hints;
}

/** Distinguishes a directory from a later one at the same path, even if the inode number was reused. */
function identityOf(directory: string): string | undefined {
  const stats = statOf(directory);
  return stats?.isDirectory() ? `${stats.ino}:${stats.birthtimeNs}` : undefined;
}

/** Sets the mode of the root's own directory. That mode is not stored, and only shows whether the root is read-only. */
function present(directory: string, readOnly: boolean): void {
  const stats = statOf(directory);
  if (stats && readOnly !== (modeOf(stats) === READ_ONLY_MODE)) chmodSync(directory, readOnly ? READ_ONLY_MODE : 0o755);
}

function markerFile(mount: string): string {
  return join(MARKERS, createHash('sha256').update(mount).digest('hex'));
}

/** The durable roots that the host has opened: their markers and their watchers. */
export class Roots {
  readonly #open = new Map<string, OpenRoot & { identity: string }>();
  readonly #report: (event: GuestEvent) => void;
  #changes = 0;

  constructor(report: (event: GuestEvent) => void) {
    this.#report = report;
    rmSync(STAGING, { recursive: true, force: true });
  }

  /** Resolves to the root's marker. */
  async open(mount: string, { readOnly, watch, ignore }: RootOptions): Promise<string | null> {
    const directory = join(HOME, mount);
    // A file or link that has replaced a read-only root is removed, or programs would read it in place of the root.
    if (readOnly && statOf(directory)?.isDirectory() === false) rmSync(directory);
    await Promise.all([directory, MARKERS, STAGING].map((path) => mkdir(path, { recursive: true })));
    const identity = identityOf(directory);
    if (!identity || (await realpath(directory)) !== directory)
      throw new ComputerError(
        'provider-failure',
        `${directory} is reached through a link, and links are not followed.`,
      );
    const [marked, marker] = (await readFile(markerFile(mount), 'utf8').catch(ignoring('ENOENT')))?.split(' ') ?? [];
    present(directory, readOnly);

    const previous = this.#open.get(mount);
    const text = readOnly ? '' : readRules(directory, ignore);
    const rules = previous?.rules.text === text ? previous.rules : new IgnoreRules(directory, text);
    const { grouping = new Grouping(directory), copies = new Copies(directory) } = previous ?? {};
    copies.drop();
    let watcher = watch && previous?.identity === identity && previous.rules === rules ? previous.watcher : undefined;
    if (!watcher) previous?.watcher?.close();
    // A daemon that has just adopted this guest has not heard of the failure, so it is reported again.
    if (watcher?.problem) this.#report({ type: 'watcher-failed', problem: watcher.problem });
    if (watch)
      watcher ??= new RootWatcher({ directory, mount, rules, report: this.#report, onChange: () => this.#changes++ });
    this.#open.set(mount, { directory, readOnly, identity, rules, grouping, copies, watcher, hints: watcher?.hints });
    // The host scans a root after it has first opened it. A later opening may be for a few paths only.
    if (previous && watcher !== previous.watcher) {
      this.#changes++;
      void watcher?.watches.ready.then(() => watcher.hints.add(''));
    }
    await watcher?.watches.ready;
    return marked === identity && marker ? marker : null;
  }

  async mark(mount: string, marker: string): Promise<void> {
    const { identity } = this.get(mount);
    const staged = stagingPath();
    await writeFile(staged, `${identity} ${marker} `, { flush: true });
    await rename(staged, markerFile(mount));
    await flush([MARKERS]);
  }

  /** Throws if the root is no longer the directory that was opened, since its files would then look deleted. */
  get(mount: string): OpenRoot & { identity: string } {
    const root = this.#open.get(mount);
    if (root && identityOf(root.directory) === root.identity) return root;
    throw new ComputerError('conflict', 'The root was replaced during the sync.');
  }

  /** Runs `work`, and throws if the root's directory was replaced before or during it. */
  async within<T>(mount: string, work: (root: OpenRoot) => Promise<T>): Promise<T> {
    const result = await work(this.get(mount));
    this.get(mount);
    return result;
  }

  watching(): { watched: number; problem?: string } {
    const watchers = [...this.#open.values()].flatMap(({ watcher }) => watcher ?? []);
    return { watched: watchers.length, problem: watchers.find(({ problem }) => problem)?.problem };
  }

  /** A counter of the changes seen in all roots. Undefined unless every root is being watched. */
  async changes(): Promise<number | undefined> {
    const watchers = [...this.#open.values()].map(({ watcher }) => watcher);
    await Promise.all(watchers.map((watcher) => watcher?.watches.ready));
    return watchers.every((watcher) => watcher && !watcher.problem) ? this.#changes : undefined;
  }
}
