import type { UserStore } from './user-store.js';

/**
 * Gives each fork a snapshot of the User's roots, without their history. The content is shared, so no bytes are copied.
 */
export async function copyRoots(user: UserStore, forks: UserStore[]): Promise<void> {
  await user.claim();
  await user.refresh();
  const roots = user.registry.addresses.map((address) => {
    const { catalogue } = user.journal(address.key);
    const versions = [...catalogue.below('')].flatMap((path) => catalogue.at(path) ?? []);
    const changes = versions.map(({ path, content, writer, writtenAt, modifiedAtMs = Date.parse(writtenAt) }) => ({
      ...{ path, content, writer, modifiedAtMs },
    }));
    return { address, changes };
  });
  const contents = roots.flatMap(({ changes }) => changes.flatMap(({ content }) => content ?? []));
  await user.content.holding(contents, async () => {
    for (const fork of forks)
      for (const { address, changes } of roots) await fork.write(address, (_, commit) => commit(() => ({ changes })));
  });
}
