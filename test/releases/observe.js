// What a daemon's API says of the Users that `write-backup.mjs` made.
import { createHash } from 'node:crypto';

export const BOT = 'canarybot';
export const USERS = ['ada', 'bob', 'eve'];

/** The layout that the backup was written with. */
export const LAYOUT = [{ kind: 'reports', scope: 'user', mount: 'reports', access: 'read-write' }];

/** Prints a digest of the names, types, modes, times and bytes of the files that only checkpoints hold. */
export const TREE = `cd /workspace/kept; (find . -printf '%p %y %m %l\\n' | sort; find . -type f -printf '%p %Ts\\n' | sort
  find . -type f -print0 | sort -z | xargs -0 sha256sum; cat ~/.canaryrc) | sha256sum`;

/** These have no current version, so no listing shows them. */
const DELETED = ['deleted.txt'];

async function observeRoot(client, where) {
  const { entries } = await client.workspace.list({ ...where, directories: true });
  const versions = [];
  for (const entry of [...entries, ...DELETED.map((path) => ({ path }))]) {
    // A path that only a shell can make is refused, and is read by its generation.
    const { entries: history = entry.type ? [entry] : [] } = await client.workspace.history({
      ...where,
      path: entry.path,
    });
    versions.push(...history);
  }
  for (const { generationId, type, contentHash } of versions) {
    if (type === 'directory' || type === 'tombstone') continue;
    const { bytes } = await client.workspace.read({ ...where, generationId });
    if (createHash('sha256').update(bytes).digest('hex') !== contentHash) throw new Error(`${generationId} differs.`);
  }
  return { entries, versions, conflicts: (await client.workspace.conflicts(where)).entries };
}

/** One item for each root that has files, with all its versions. It checks the bytes of each. */
export async function observe(client, forkId) {
  const [roots, checkpoints] = [[], {}];
  for (const ids of [...USERS.map((userId) => ({ userId })), { userId: 'ada', forkId }]) {
    for (const { root, files } of (await client.workspace.roots(ids)).roots)
      if (files > 0) roots.push({ ...ids, root, ...(await observeRoot(client, { ...ids, root })) });
    if (!ids.forkId) checkpoints[ids.userId] = (await client.checkpoint.list(ids)).checkpoints;
  }
  return { roots, checkpoints };
}

export async function writeProjectMemory(host, userId) {
  const { token } = await host.client.token.create({ userId, scopes: ['memory'] });
  const root = { kind: 'project-memory', projectId: 'canaryproject' };
  const answer = await host
    .connect({ token })
    .workspace.write({ userId, root, path: 'canaryname.txt', text: 'canarytext' });
  if (answer.status !== 'ok') throw new Error(answer.detail);
}
