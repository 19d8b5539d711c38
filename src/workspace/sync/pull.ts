/** The half of a sync pass that changes the Computer. */
import { inParallel } from '../../base/async.js';
import { inBatches, TRANSFER_WIDTH } from '../../content/batches.js';
import type { StoredContent } from '../../wire/chunks.js';
import type { Pass } from './pass.js';
import { isLeaf, type Move } from './planner.js';

/** Resolves to the number of moves that were made. */
export async function pull(pass: Pass, moves: Move[]): Promise<number> {
  let made = 0;
  const apply = async (batch: Move[]) => {
    const count = await pullBatch(pass, batch).catch((error: unknown) => pass.fail(batch, error));
    made += count ?? 0;
  };
  const removals = moves.filter(({ wanted }) => !wanted).reverse();
  await inParallel(inBatches([...removals, ...moves.filter(({ wanted }) => wanted?.type === 'directory')]), 1, apply);
  const leaves = moves.filter(({ wanted }) => isLeaf(wanted));
  await inParallel(inBatches(leaves, { sizeOf: ({ wanted }) => wanted?.size ?? 0 }), TRANSFER_WIDTH, apply);
  return made;
}

function pullBatch(pass: Pass, batch: Move[]): Promise<number> {
  const { user, root, syncBase } = pass.sides;
  return user.content.holding(contentsOf(pass, batch), async () => {
    const { moves, bytes } = await fetch(pass, batch);
    const replacements = moves.map(({ path, found, wanted }) => {
      const version = pass.found.versions.get(path);
      const times = version && { modifiedAtMs: version.modifiedAtMs, writtenAtMs: Date.parse(version.writtenAt) };
      return { path, expected: found, content: wanted, ...times };
    });
    const { made, obstacles } = await root.replace(replacements, bytes);
    pass.report.problems.push(...obstacles);

    // The guest has flushed these files. If the daemon crashes before recording them, the next pass adopts them.
    const stamps = new Map(made.map(({ path, stamp }) => [path, stamp]));
    const done = moves.filter(({ path }) => stamps.has(path));
    syncBase.record(done.map(({ path, wanted }) => ({ path, content: wanted, stamp: stamps.get(path) })));
    for (const { path, verdict, found, wanted } of done) {
      if (verdict === 'conflict' && isLeaf(found)) pass.count('conflicts', path);
      else pass.count(verdict === 'restore' ? 'restored' : wanted ? 'pulled' : 'removed', path);
    }
    return done.length;
  });
}

/**
 * Resolves to the moves whose bytes could be read from the store, and to those bytes. A large file is streamed
 * unchecked, since the guest checks its hash.
 */
async function fetch(pass: Pass, batch: Move[]): Promise<{ moves: Move[]; bytes: AsyncIterable<Uint8Array> }> {
  const { reader } = pass.sides.user.content;
  const contents = contentsOf(pass, batch);
  const [first] = contents;
  if (first?.chunks) return { moves: batch, bytes: reader.stream(first) };

  const read = await reader.gather(contents.map(({ hash }) => hash));
  const moves: Move[] = [];
  const chunks: Uint8Array[] = [];
  for (const move of batch) {
    const bytes = move.wanted && read.get(move.wanted.hash);
    if (bytes instanceof Error) pass.fail([move], bytes);
    else moves.push(move);
    if (bytes instanceof Uint8Array) chunks.push(bytes);
  }
  async function* joined() {
    yield Buffer.concat(chunks);
  }
  return { moves, bytes: joined() };
}

function contentsOf({ found }: Pass, moves: Move[]): StoredContent[] {
  return moves.flatMap(({ path, wanted }) => (wanted?.size && found.versions.get(path)?.content) || []);
}
