import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Size } from '../../protocol/fields.js';
import { HOME, OWN_DIRECTORY } from '../../wire/guest.js';
import { type Display, type DisplayDependencies, environmentOf, startDisplay } from './display.js';

/** The prepared display's programs run in here. It becomes the Bot's directory by a rename, and takes them along. */
const WAITING_ROOM = `${HOME}/${OWN_DIRECTORY}/first-bot`;

/** Starts displays, and may have one ready before its Bot is known. */
export class Displays {
  readonly #dependencies: DisplayDependencies;
  #prepared?: Display;
  #discarded?: Promise<void>;

  constructor(dependencies: DisplayDependencies) {
    this.#dependencies = dependencies;
  }

  /** The processes of the prepared display. */
  pids(): (number | undefined)[] {
    return this.#prepared?.pids() ?? [];
  }

  async prepare(number: number, size: Size): Promise<void> {
    mkdirSync(WAITING_ROOM, { recursive: true });
    this.#prepared = await startDisplay(number, size, WAITING_ROOM, this.#dependencies);
  }

  async start(number: number, size: Size, cwd: string): Promise<Display> {
    const env = this.#prepared && (await environmentOf(number, this.#dependencies.userPath));
    const prepared = this.#prepared;
    this.#prepared = undefined;
    if (prepared) {
      const isAlike = isDeepStrictEqual(
        [number, size, env],
        [prepared.number, prepared.size, prepared.surroundings.env],
      );
      if (isAlike && !prepared.x.closed.aborted && !existsSync(cwd)) return moved(prepared, cwd);
      prepared.close();
      this.#discarded = prepared.exited;
      rmSync(WAITING_ROOM, { recursive: true, force: true });
    }
    await this.#discarded;
    mkdirSync(cwd, { recursive: true });
    return startDisplay(number, size, cwd, this.#dependencies);
  }
}

function moved(display: Display, cwd: string): Display {
  try {
    mkdirSync(dirname(cwd), { recursive: true });
    renameSync(WAITING_ROOM, cwd);
  } catch (error) {
    display.close();
    throw error;
  }
  display.surroundings.cwd = cwd;
  return display;
}
