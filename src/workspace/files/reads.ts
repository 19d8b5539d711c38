import { ByteSink } from '../../base/byte-sink.js';
import { MiB } from '../../base/units.js';
import { deliver, type ItemSink, type MakeRoom } from '../../fence/operation.js';
import { ComputerError, invalidField } from '../../protocol/errors.js';
import { PAYLOAD_BYTES_MAX } from '../../protocol/limits.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { Root } from '../../protocol/roots.js';
import { parentOf } from '../../wire/files.js';
import type { Layout } from '../layout.js';
import { Catalogue } from '../stored/catalogue.js';
import { orderOf, type Version } from '../stored/facts.js';
import type { UserStores } from '../stored/user-stores.js';
import { answer, Decline, generationOf, requireAt, requireNormal } from './answers.js';
import { keptPaths } from './kept-paths.js';
import { Past, requireWhole } from './past.js';
import { recentChanges } from './recent-changes.js';

interface InRoot {
  userId: string;
  forkId?: string;
  botId?: string;
  root: Root;
}

/** The methods that read durable files. They query the store on every call, and never claim the User. */
export class Reads {
  readonly #layout: Layout;
  readonly #users: UserStores;

  constructor(layout: Layout, users: UserStores) {
    this.#layout = layout;
    this.#users = users;
  }

  read(
    params: Parsed<'workspace.read'>,
    { sink, makeRoom }: { sink: ItemSink<{ bytes: Uint8Array }>; makeRoom: MakeRoom },
  ): Promise<Result<'workspace.read'>> {
    const { offset, length = Infinity, stream } = params;
    const store = this.#users.of(params.userId).content;
    return this.#inRoot(params, async (catalogue) => {
      const version = versionFor(catalogue, params);
      const { content } = version;
      const generation = generationOf(catalogue, version);
      const wanted = Math.max(0, Math.min(length, generation.size - offset));
      if (!stream && wanted > PAYLOAD_BYTES_MAX) {
        throw new ComputerError('limit-exceeded', `One call returns at most ${PAYLOAD_BYTES_MAX / MiB} MiB.`, {
          hint: 'Read the file with `stream`, or in ranges with `offset` and `length`.',
        });
      }
      if (!content || wanted === 0) return { bytes: new Uint8Array(), generation };
      return store.holding([content], async () => {
        if (!stream) await makeRoom(wanted, wanted);
        const gathered = new ByteSink(stream ? 0 : wanted);
        const { reader } = store;
        const pieces = wanted === content.size ? reader.checked(content) : reader.stream(content, { offset, length });
        for await (const bytes of pieces) await (stream ? deliver(sink, { bytes }) : gathered.append(bytes));
        return { bytes: gathered.take(), generation };
      });
    });
  }

  stat(params: Parsed<'workspace.stat'>): Promise<Result<'workspace.stat'>> {
    return this.#inRoot(params, (catalogue) => ({
      generation: generationOf(catalogue, versionAt(catalogue, params.path, params.at)),
    }));
  }

  list(params: Parsed<'workspace.list'>): Promise<Result<'workspace.list'>> {
    const { prefix, directories, cursor = '', limit, at } = params;
    return this.#inRoot(params, (catalogue) => {
      // A prefix may end anywhere, as "docs/" does, so it is validated as the start of a longer path.
      requireNormal(`${prefix}x`);
      if (at !== undefined) return pastPageOf(catalogue, new Past(catalogue, at), params);
      const found: Version[] = [];
      for (const path of catalogue.sortedPaths) {
        const version = path > cursor && path.startsWith(prefix) ? catalogue.at(path) : undefined;
        if (version && (directories || version.content?.type !== 'directory') && found.push(version) > limit) break;
      }
      return pageOf(catalogue, found, limit, 'path');
    });
  }

  history({ cursor, limit, ...params }: Parsed<'workspace.history'>): Promise<Result<'workspace.history'>> {
    return this.#inRoot(params, (catalogue) => {
      const history = catalogue.histories.get(params.path);
      if (!history) throw new Decline('not-found', `No version of ${JSON.stringify(params.path)} is kept.`);
      const end = positionOf(cursor) ?? Infinity;
      const older = history.filter(({ generationId }) => orderOf(generationId) < end);
      return pageOf(catalogue, older.reverse(), limit, 'generationId');
    });
  }

  changes(params: Parsed<'workspace.changes'>): Promise<Result<'workspace.changes'>> {
    return this.#inRoot(params, (catalogue) => ({ changes: recentChanges(catalogue, params) }));
  }

  conflicts({ cursor, limit, ...params }: Parsed<'workspace.conflicts'>): Promise<Result<'workspace.conflicts'>> {
    return this.#inRoot(params, (catalogue) => {
      const start = positionOf(cursor) ?? -1;
      const later = [...catalogue.openConflicts.values()].filter(({ generationId }) => orderOf(generationId) > start);
      return pageOf(catalogue, later, limit, 'generationId');
    });
  }

  roots({ userId, forkId, botId }: Parsed<'workspace.roots'>): Promise<Result<'workspace.roots'>> {
    return answer(async () => {
      const user = this.#users.of(userId, forkId);
      await user.refresh();
      const roots = user.registry.addresses
        .filter(({ root }) => botId === undefined || (root.botId ?? botId) === botId)
        .map(({ root, key, access }) => {
          const { files, bytes, openConflicts } = user.journal(key).catalogue;
          return { root, readOnly: access !== 'read-write', files, bytes, conflicts: openConflicts.size };
        });
      return { roots, usedBytes: user.usedBytes, quotaBytes: user.quotaBytes };
    });
  }

  #inRoot<Fields>(
    { userId, forkId, botId, root, path }: InRoot & { path?: string },
    work: (catalogue: Catalogue) => Fields | Promise<Fields>,
  ) {
    const address = this.#layout.addressOf(root, botId);
    return answer(async () => {
      if (path !== undefined) requireNormal(path);
      const user = this.#users.of(userId, forkId);
      if (!user.registry.roots.has(address.key)) await user.registry.refresh();
      user.registry.requireOwnMount(address);
      // `user.journal` caches each journal, so opening journals for nonexistent roots would fill the daemon's memory.
      if (!user.registry.roots.has(address.key)) return work(new Catalogue());
      const journal = user.journal(address.key);
      await journal.refresh();
      return work(journal.catalogue);
    });
  }
}

function versionAt(catalogue: Catalogue, path: string, at: string | undefined): Version {
  return at === undefined ? requireAt(catalogue, path) : new Past(catalogue, at).require(path);
}

function versionFor(catalogue: Catalogue, { path, generationId, at }: Parsed<'workspace.read'>): Version {
  if (generationId === undefined) return versionAt(catalogue, path ?? '', at);
  const version = catalogue.versions.get(generationId);
  if (!version || version.path !== (path ?? version.path))
    throw new Decline('not-found', 'There is no such version here, or it has expired.');
  if (!version.content) throw new Decline('not-found', 'This version is a deletion.');
  return version;
}

function positionOf(cursor: string | undefined): number | undefined {
  const position = cursor === undefined ? undefined : orderOf(cursor);
  if (Number.isNaN(position)) throw invalidField('cursor', 'is not from an earlier page');
  return position;
}

/** An expired path takes a place on the page, so that the list of those paths is bounded too. */
function pastPageOf(
  catalogue: Catalogue,
  past: Past,
  { prefix, directories, cursor, limit, partial }: Parsed<'workspace.list'>,
) {
  const page: { path: string; found: Version | 'expired' }[] = [];
  for (const path of keptPaths(catalogue, prefix, cursor)) {
    const found = past.at(path);
    const isListed = found === 'expired' || directories || found?.content?.type !== 'directory';
    if (found && isListed && page.push({ path, found }) > limit) break;
  }
  const hasMore = page.splice(limit).length > 0;
  const unknown = page.filter(({ found }) => found === 'expired').map(({ path }) => path);
  const expired = past.expiredIn(parentOf(prefix), unknown);
  requireWhole(expired, partial);
  const entries = page.flatMap(({ found }) => (found === 'expired' ? [] : generationOf(catalogue, found)));
  return { entries, cursor: hasMore ? page.at(-1)?.path : undefined, expired };
}

function pageOf(catalogue: Catalogue, versions: Version[], limit: number, by: 'path' | 'generationId') {
  const entries = versions.slice(0, limit).map((version) => generationOf(catalogue, version));
  return { entries, cursor: versions.length > limit ? entries.at(-1)?.[by] : undefined };
}
