import type { UserStore } from './user-store.js';

/**
 * Gives each fork a snapshot of the User's roots, without their history. The blobs are shared, so no bytes are copied.
 */
export async function copyRoots(user: UserStore, forks: UserStore[]): Promise<void> {
  await user.claim();
  await user.refresh();
  await user.blobs.holding(async (held) => {
    const roots = user.registry.addresses.map((address) => {
      const { catalogue } = user.journal(address.key);
      const versions = [...catalogue.below('')].flatMap((path) => catalogue.at(path) ?? []);
      const places = versions.flatMap(({ content }) => (content?.size ? catalogue.placeOf(content.hash) : []));
      for (const { blob } of places) held.add(blob);
      return { address, places, changes: versions.map(({ path, content, writer }) => ({ path, content, writer })) };
    });
    for (const fork of forks) {
      for (const { address, places, changes } of roots) {
        await fork.write(address, (staged, commit) => {
          for (const place of places) staged.places.set(place.hash, place);
          return commit(() => ({ changes }));
        });
      }
    }
  });
}
