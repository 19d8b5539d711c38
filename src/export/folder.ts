import { chmod, lutimes, mkdir, open, rm, symlink } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { ComputerError } from '../protocol/errors.js';
import { encodeName } from '../wire/names.js';

const NAME = /^(?!\.\.?$)[^/\0]+$/;

export type Bytes = AsyncIterable<Uint8Array>;

export interface Attributes {
  mode: number;
  modifiedAtMs?: number;
}

/**
 * A directory that the export made itself. Only single names are added to it, and never over anything. So no stored name
 * and no stored link can lead a write elsewhere.
 */
export class Folder {
  readonly #folders = new Map<string, Folder>();
  #attributes?: Attributes;

  constructor(readonly path: Buffer) {}

  /** Makes the directories on the way that this export has not made yet. `attributes` are for the last. */
  async folder(names: string[], attributes?: Attributes): Promise<Folder> {
    const [name, ...rest] = names;
    if (name === undefined) {
      this.#attributes ??= attributes;
      return this;
    }
    let child = this.#folders.get(name);
    if (!child) {
      child = new Folder(this.#pathOf(name));
      await mkdir(child.path, { mode: 0o700 });
      this.#folders.set(name, child);
    }
    return child.folder(rest, attributes);
  }

  /** If the bytes fail, no file is left. */
  async file(name: string, bytes: Bytes, attributes: Attributes): Promise<void> {
    const path = this.#pathOf(name);
    const file = await open(path, 'wx', 0o600);
    try {
      for await (const piece of bytes) await file.writeFile(piece);
      await file.chmod(attributes.mode);
    } catch (error) {
      await rm(path);
      throw error;
    } finally {
      await file.close();
    }
    await setTime(path, attributes);
  }

  async link(name: string, target: Bytes, attributes: Attributes): Promise<void> {
    const [path, bytes] = [this.#pathOf(name), await buffer(target)];
    if (bytes.includes(0)) throw new ComputerError('provider-failure', 'No link can have this target.');
    await symlink(bytes, path);
    await setTime(path, attributes);
  }

  /** Gives the directories their modes and times. Children come first, since a parent's mode may deny access to them. */
  async seal(): Promise<void> {
    for (const child of this.#folders.values()) await child.seal();
    if (!this.#attributes) return;
    await setTime(this.path, this.#attributes);
    await chmod(this.path, this.#attributes.mode);
  }

  #pathOf(name: string): Buffer {
    if (!NAME.test(name)) throw new ComputerError('provider-failure', 'No file can have this name.');
    return Buffer.concat([this.path, Buffer.from('/'), encodeName(name)]);
  }
}

async function setTime(path: Buffer, { modifiedAtMs }: Attributes): Promise<void> {
  if (modifiedAtMs === undefined) return;
  // A string, since Node takes a negative number for the present, and a Date has no microseconds.
  const seconds = String(modifiedAtMs / 1000);
  await lutimes(path, seconds, seconds);
}
