import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Mutex } from '../base/async.js';

/**
 * The large outcomes of effects, one file for each. In the database, writing one would hold up every other call. A file
 * that is missing or cut short only means that its result was not kept.
 */
export class ResultFiles {
  readonly #directory: string;
  readonly #turns = new Mutex();
  /** Those that wait for their turn to be written. */
  readonly #unwritten = new Map<string, Uint8Array>();

  /** Removes the files that are not `wanted`. */
  constructor(directory: string, wanted: Set<string>) {
    this.#directory = directory;
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(directory)) if (!wanted.has(name)) rmSync(join(directory, name), { force: true });
  }

  write(name: string, bytes: Uint8Array): void {
    this.#unwritten.set(name, bytes);
    this.#inTurn(async () => {
      const latest = this.#unwritten.get(name);
      this.#unwritten.delete(name);
      if (latest) await writeFile(join(this.#directory, name), latest, { mode: 0o600 });
    });
  }

  read(name: string): Promise<Uint8Array> {
    return this.#turns.run(() => readFile(join(this.#directory, name)));
  }

  delete(name: string): void {
    this.#unwritten.delete(name);
    this.#inTurn(() => rm(join(this.#directory, name), { force: true }));
  }

  settled(): Promise<void> {
    return this.#turns.run(async () => {});
  }

  #inTurn(task: () => Promise<void>): void {
    this.#turns.run(task).catch(() => {});
  }
}
