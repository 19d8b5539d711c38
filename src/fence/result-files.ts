import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Mutex } from '../base/async.js';

/**
 * The large outcomes of effects, one file for each. Writing them to the database would block every other call. A
 * missing or truncated file only means that the result was not kept.
 */
export class ResultFiles {
  readonly #directory: string;
  readonly #mutex = new Mutex();
  /** The outcomes that are queued for writing, by file name. */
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
    return this.#mutex.run(() => readFile(join(this.#directory, name)));
  }

  delete(name: string): void {
    this.#unwritten.delete(name);
    this.#inTurn(() => rm(join(this.#directory, name), { force: true }));
  }

  settled(): Promise<void> {
    return this.#mutex.run(async () => {});
  }

  #inTurn(task: () => Promise<void>): void {
    this.#mutex.run(task).catch(() => {});
  }
}
