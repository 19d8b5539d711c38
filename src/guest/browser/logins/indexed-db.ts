/** IndexedDB is shared as a copy of its files, from the profile whose pages last wrote to it. */
import { cp, mkdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Pipe } from '../pipe.js';
import { originOf, type Tabs, type TargetInfo } from '../tabs.js';
import { namesIn } from './profiles.js';

const DATABASES = 'Default/IndexedDB';

/**
 * Holds an empty file per origin, whose mtime is the origin's last write. The database's own files cannot tell that,
 * since merely opening the database changes them.
 */
const WRITES = 'indexed-db-writes';

/** The prefix of Chromium's file names for an origin, such as `https_example.com_0`. */
function identifierOf(origin: string): string {
  const { protocol, hostname, port } = new URL(origin);
  return `${protocol.slice(0, -1)}_${hostname.replace(/:/g, '_')}_${port || 0}`;
}

export function noteWrites(pipe: Pipe, tabs: Tabs, profile: string): void {
  const track = (targetId: string, url: string) => {
    const [sessionId, origin] = [tabs.sessionOf(targetId), originOf(url)];
    return sessionId && origin && pipe.send('Storage.trackIndexedDBForOrigin', { origin }, { sessionId });
  };
  pipe.on<{ frameId: string; request: { url: string } }>('Fetch.requestPaused', ({ frameId, request }) =>
    track(frameId, request.url),
  );
  pipe.on<{ targetInfo: TargetInfo }>('Target.targetInfoChanged', ({ targetInfo }) =>
    track(targetInfo.targetId, targetInfo.url),
  );
  pipe.on<{ origin: string }>('Storage.indexedDBContentUpdated', async ({ origin }) => {
    await mkdir(join(profile, WRITES), { recursive: true });
    await writeFile(join(profile, WRITES, identifierOf(origin)), '');
  });
}

/** Copies each origin's databases from the profile that last wrote to them. Call it before the browser starts. */
export async function copyNewest(profile: string): Promise<void> {
  const others = (await namesIn(dirname(profile))).filter((key) => key !== basename(profile));
  const newest = new Map<string, { source: string; at: number }>();
  for (const source of [profile, ...others.map((key) => join(dirname(profile), key))]) {
    for (const identifier of await namesIn(join(source, WRITES))) {
      const at = Math.round((await stat(join(source, WRITES, identifier))).mtimeMs);
      if (at > (newest.get(identifier)?.at ?? 0)) newest.set(identifier, { source, at });
    }
  }
  for (const [identifier, { source }] of newest) {
    // The copy can fail while the source's browser is rewriting the files. The next start tries again.
    if (source !== profile) await copy(identifier, source, profile).catch(() => {});
  }
}

async function copy(identifier: string, source: string, profile: string): Promise<void> {
  const partsIn = async (one: string) =>
    (await namesIn(join(one, DATABASES))).filter(
      (name) => name === identifier || name.startsWith(`${identifier}.indexeddb`),
    );
  const staging = join(profile, 'indexed-db-staging');
  const parts = await partsIn(source);
  await rm(staging, { recursive: true, force: true });
  for (const part of parts) await cp(join(source, DATABASES, part), join(staging, part), { recursive: true });
  for (const part of await partsIn(profile)) await rm(join(profile, DATABASES, part), { recursive: true });
  await mkdir(join(profile, DATABASES), { recursive: true });
  for (const part of parts) await rename(join(staging, part), join(profile, DATABASES, part));
  await cp(join(source, WRITES, identifier), join(profile, WRITES, identifier), { preserveTimestamps: true });
}
