import type { Result } from '../../protocol/methods.js';
import type { Catalogue } from './catalogue.js';
import { expiring, measureOld, type Retention } from './expiry.js';
import type { UserStore } from './user-store.js';

/** Expires a User's old versions, and deletes the bytes that nothing needs. Writes may run concurrently. */
export async function collect(
  user: UserStore,
  retention: Retention,
  now = Date.now(),
): Promise<Result<'store.collect'>> {
  await user.ownerEpoch.confirm();
  await user.refreshFamily();
  const sizes = await measureOld(cataloguesOf(user), user.content.reader);
  const due = [...expiring(cataloguesOf(user), retention, now, sizes)];
  for (const member of user.family) {
    for (const key of member.registry.roots.keys()) {
      const journal = member.journal(key);
      const ids = due.map(({ generationId }) => generationId).filter((id) => journal.catalogue.versions.has(id));
      if (ids.length === 0) continue;
      await member.append(key, () => ids.map((generationId) => ({ is: 'expired', generationId })));
      // The paths of the expired versions stay in the older pages until a snapshot replaces those pages.
      await journal.compact();
    }
  }
  return { expiredVersions: due.length, deletedBlobs: await user.sweep() };
}

/** The most that the expiry of all the User's old versions could free. */
export async function oldBytesOf(user: UserStore): Promise<number> {
  const sizes = await measureOld(cataloguesOf(user), user.content.reader);
  return [...sizes.values()].reduce((sum, size) => sum + size, 0);
}

/** The User's and their forks', as far as they have been read. */
function cataloguesOf(user: UserStore): Catalogue[] {
  return user.family.flatMap((member) => [...member.registry.roots.keys()].map((key) => member.journal(key).catalogue));
}
