/** Chromium's profiles: one for each jar and Bot. */
import { cp, readdir, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { HOME, OWN_DIRECTORY } from '../../../wire/guest.js';
import type { Jar } from './jars.js';

const PROFILES = `${HOME}/${OWN_DIRECTORY}/profiles`;
const INDEXED_DB = 'Default/IndexedDB';

const namesIn = (directory: string) => readdir(directory).catch((): string[] => []);

export function profileOf({ id }: Jar, key: string): string {
  return join(PROFILES, id, key);
}

/** A profile holds logins too, so it goes with its jar. */
export async function removeProfilesBut(jarIds: string[]): Promise<void> {
  for (const name of await namesIn(PROFILES)) {
    if (!jarIds.includes(name)) await rm(join(PROFILES, name), { recursive: true, force: true, maxRetries: 3 });
  }
}

/** When a database last took data. Merely opening one rewrites its other files. */
async function writtenAt(database: string): Promise<number> {
  const files = (await namesIn(database))
    .filter((name) => !/^(LOG|LOCK|CURRENT|MANIFEST)/.test(name))
    .map((name) => join(database, name));
  const found = await Promise.all(files.map((file) => stat(file).catch(() => undefined)));
  return Math.max(0, ...found.map((stats) => (stats?.size ? stats.mtimeMs : 0)));
}

/** Gives a profile that is about to start each origin's IndexedDB from the profile of the same jar that wrote it last. */
export async function copyIndexedDb(profile: string): Promise<void> {
  const own = join(profile, INDEXED_DB);
  const newest = new Map<string, { folder: string; at: number }>();
  const others = (await namesIn(dirname(profile))).filter((key) => key !== basename(profile));
  for (const folder of [own, ...others.map((key) => join(dirname(profile), key, INDEXED_DB))]) {
    for (const name of (await namesIn(folder)).filter((one) => !/\.(blob|new)$/.test(one))) {
      const at = await writtenAt(join(folder, name));
      if (at > (newest.get(name)?.at ?? 0)) newest.set(name, { folder, at });
    }
  }
  for (const [name, { folder }] of newest) {
    if (folder === own) continue;
    for (const part of new Set([name, name.replace(/\.leveldb$/, '.blob')])) {
      const staged = join(own, `${part}.new`);
      try {
        await cp(join(folder, part), staged, { recursive: true, preserveTimestamps: true });
        await rm(join(own, part), { recursive: true, force: true });
        await rename(staged, join(own, part));
      } catch {
        // It has no blobs, or its browser has just rewritten it. The next start tries again.
        await rm(staged, { recursive: true, force: true });
      }
    }
  }
}
