import { rmSync } from 'node:fs';
import { Mutex } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ignoring, messageOf } from '../../protocol/errors.js';
import type { Installed } from '../../protocol/installed.js';
import type { DiskGuard } from '../files/disk-guard.js';
import type { Freezer } from '../processes/freezer.js';
import { answerScripts } from '../script-socket.js';
import { isWrecked, packagesIn } from './dpkg.js';
import { entryAt, namesIn, textOf } from './files.js';
import { takeInventory } from './inventory.js';
import type { Layer, Surroundings } from './layer.js';
import { linkDirectories } from './linked.js';
import { ARCHIVES, LAYERS, SCRIPTS, SET_ASIDE, SUDO_MARK, SYSTEM_SOCKET } from './places.js';
import { restore } from './restore.js';

/** After `sudo`, the capture waits this long, since such commands come in rows. */
const CAPTURE_DELAY_MS = SECOND_MS;

const FAILURE_CHARACTERS_MAX = 2000;

/** Keeps a User's changes to the system directories, which belong to `box` but end with the container. */
export class System {
  readonly #surroundings: Surroundings;
  readonly #freezer: Freezer;
  readonly #mutex = new Mutex();
  readonly #onChange: (installed: Installed) => void;
  #restored?: Promise<void>;
  /** Absent until the restore has ended, and on an image that cannot be changed. */
  #layer?: Layer;
  #failure?: string;
  #timer?: NodeJS.Timeout;

  constructor(disk: DiskGuard, freezer: Freezer, onChange: (installed: Installed) => void) {
    this.#freezer = freezer;
    this.#surroundings = { sinceMs: Date.now(), hasRoomFor: (bytes) => disk.hasRoomFor(bytes) };
    this.#onChange = onChange;
    answerScripts(SYSTEM_SOCKET, (event) => this.#afterCommand(event));
  }

  get installed(): Installed {
    const failure = this.#failure ?? (textOf(`${SET_ASIDE}/why`) || undefined);
    return { ...takeInventory(), failure: failure?.slice(0, FAILURE_CHARACTERS_MAX) };
  }

  /** Runs once the volumes have their files, which a spare's have from the start. A failure is reported, and stops no Bot. */
  restore(): Promise<void> {
    this.#restored ??= this.#restore().catch((error: unknown) => {
      this.#failure = `Changes to the system directories are not kept on this backend: ${messageOf(error)}`;
    });
    return this.#restored;
  }

  /** Keeps the last good state if the system has been wrecked. */
  save(): Promise<void> {
    clearTimeout(this.#timer);
    return this.#mutex.run(async () => {
      const layer = this.#layer;
      if (!layer || isWrecked()) return;
      // A program may have put a directory in a link's place.
      await linkDirectories().catch(ignoring('EACCES'));
      const isAfterSudo = entryAt(SUDO_MARK) !== undefined;
      if ((await layer.capture({ isAfterSudo })).isTorn)
        await this.#freezer.during(() => layer.capture({ isAfterSudo, isFrozen: true }), new AbortController().signal);
    });
  }

  async #restore(): Promise<void> {
    if (!entryAt(SCRIPTS) || entryAt('/usr')?.uid !== process.getuid?.()) {
      if (entryAt(LAYERS)) this.#failure = 'This image has no `sudo`, so what was installed is kept but not put back.';
      return;
    }
    await linkDirectories();
    this.#layer = await restore(this.#surroundings);
  }

  /** An installer waits for the answer, so its packages outlast a crash by the time that it exits. */
  async #afterCommand(event: string): Promise<string> {
    const save = () => this.save().then(() => this.#onChange(this.installed));
    if (!this.#layer) return '';
    if (event === 'installed') {
      await save();
      if (!isWrecked()) removeUnusedArchives();
    } else {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => save().catch(() => {}), CAPTURE_DELAY_MS);
    }
    return '';
  }
}

function removeUnusedArchives(): void {
  const used = new Set(packagesIn().flatMap(({ archive, hasFiles }) => (hasFiles ? archive : [])));
  for (const name of namesIn(ARCHIVES)) if (!used.has(name)) rmSync(`${ARCHIVES}/${name}`, { recursive: true });
}
