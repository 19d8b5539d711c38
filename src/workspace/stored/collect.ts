import { inParallel } from '../../base/async.js';
import { byBlob, SMALL_BYTES_MAX } from '../../content/blobs.js';
import type { Place } from '../../content/place.js';
import { ignoring } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import { inBatches } from '../batches.js';
import { expiring, type Retention } from './expiry.js';
import type { Compose } from './journal.js';
import type { UserStore } from './user-store.js';

const DELETE_WIDTH = 8;

/**
 * Expires a User's old versions, and deletes the blobs that no version needs. Writes may run concurrently, but a second
 * collection for the same User may not. If a journal cannot be read, any blob might belong to it, so the collection
 * fails.
 */
export async function collect(
  user: UserStore,
  retention: Retention,
  now = Date.now(),
): Promise<Result<'store.collect'>> {
  await user.ownerEpoch.confirm();
  await user.refreshFamily();
  const expiredVersions = await expire(user, retention, now);
  // Repacking fails on a full disk, which is when the sweep is needed most.
  await repack(user, await user.blobs.list()).catch(ignoring('limit-exceeded'));
  return { expiredVersions, deletedBlobs: await sweep(user) };
}

function journalsOf(user: UserStore) {
  return user.family.flatMap((member) =>
    [...member.registry.roots.keys()].map((key) => ({
      journal: member.journal(key),
      append: (compose: Compose) => member.append(key, compose),
    })),
  );
}

function placesOf(user: UserStore): Place[] {
  return journalsOf(user).flatMap(({ journal }) => [...journal.catalogue.places.values()]);
}

async function expire(user: UserStore, retention: Retention, now: number): Promise<number> {
  const journals = journalsOf(user);
  const due = expiring(
    journals.map(({ journal }) => journal.catalogue),
    retention,
    now,
  );
  for (const { append, journal } of journals) {
    const ids = [...due].map(({ generationId }) => generationId).filter((id) => journal.catalogue.versions.has(id));
    if (ids.length === 0) continue;
    await append(() => ids.map((generationId) => ({ is: 'expired', generationId })));
    // The paths of the expired versions stay in the older pages until a snapshot replaces those pages.
    await journal.compact();
  }
  return due.size;
}

/** Copies what is still needed out of each blob that also holds expired bytes. */
async function repack(user: UserStore, sizes: Map<string, number>): Promise<void> {
  const partlyExpired = new Set<string>();
  for (const [blob, places] of byBlob(placesOf(user))) {
    const needed = [...new Map(places.map(({ offset, size }) => [offset, size])).values()];
    if (needed.reduce((sum, size) => sum + size) < (sizes.get(blob) ?? 0)) partlyExpired.add(blob);
  }
  for (const { append, journal } of journalsOf(user)) {
    const moving = [...journal.catalogue.places.values()].filter(
      ({ blob, size }) => partlyExpired.has(blob) && size <= SMALL_BYTES_MAX,
    );
    for (const batch of inBatches(moving, { sizeOf: ({ size }) => size })) {
      const read = [...(await user.blobs.readSmall(batch))];
      const sound = new Map(read.filter((pair): pair is [string, Uint8Array] => pair[1] instanceof Uint8Array));
      await user.blobs.holding(async (held) => {
        const places = await user.blobs.putPack(sound, held);
        if (places.length > 0) await append(() => places);
      });
    }
  }
}

/**
 * Deletes the blobs that no journal refers to and no write holds.
 *
 * A journal entry that refers to such a blob may still be in flight, from an abandoned write or a displaced owner. So
 * an empty entry is first appended to each journal. It takes the number that the late entry needs, which makes the late
 * write fail.
 */
async function sweep(user: UserStore): Promise<number> {
  const unneeded = (blobs: Iterable<string>) => {
    const needed = byBlob(placesOf(user));
    return [...blobs].filter((blob) => !needed.has(blob) && !user.blobs.isHeld(blob));
  };
  const listed = await user.blobs.list();
  await user.refreshFamily();
  const candidates = unneeded(listed.keys());
  if (candidates.length === 0) return 0;
  for (const { append } of journalsOf(user)) await append(() => []);
  await user.ownerEpoch.confirm();
  const garbage = unneeded(candidates);
  await inParallel(garbage, DELETE_WIDTH, (blob) => user.blobs.delete(blob));
  return garbage.length;
}
