/** The half of a sync pass that changes the store. */
import { inParallel } from '../../base/async.js';
import { inBatches, TRANSFER_WIDTH } from '../../content/batches.js';
import { fetchFiles } from '../../content/fetch.js';
import type { StoredContent } from '../../wire/chunks.js';
import { CHANGED_MEANWHILE, isWithin, sameContent } from '../../wire/files.js';
import type { Catalogue } from '../stored/catalogue.js';
import type { StagedUpload } from '../stored/staged-upload.js';
import type { Pass } from './pass.js';
import { isLeaf, type Move } from './planner.js';

const sizeOf = ({ found }: Move) => found?.size ?? 0;

/**
 * Deletions go last, so that a renamed file is always stored under one of its names. The exception is the contents of a
 * directory that a file replaces, which must go first.
 */
export async function push(pass: Pass, moves: Move[]): Promise<void> {
  const leaves = moves.filter(({ wanted }) => isLeaf(wanted));
  const leafPaths = new Set(leaves.map(({ path }) => path));
  const removals = moves.filter(({ wanted }) => !wanted).reverse();
  const first = removals.filter(({ path }) => isWithin(path, leafPaths));
  const last = removals.filter(({ path }) => !isWithin(path, leafPaths));
  const freedBytes = last.reduce((sum, { path }) => sum + (pass.found.store.get(path)?.size ?? 0), 0);
  // Files that this pass will delete count as free space, even if the User is over a quota that has been lowered.
  const { quotaBytes, usedBytes } = pass.sides.user;
  const ceilingBytes = Math.max(quotaBytes, usedBytes) + freedBytes;
  const apply = async (batch: Move[]) => {
    const stored = await store(pass, batch, ceilingBytes);
    pass.agree(stored);
    for (const { path, wanted } of stored) pass.count(wanted ? 'pushed' : 'removed', path);
  };
  await inParallel(inBatches([...first, ...moves.filter(({ wanted }) => wanted?.type === 'directory')]), 1, apply);
  await inParallel(inBatches(leaves, { sizeOf }), TRANSFER_WIDTH, apply);
  await inParallel(inBatches(last), 1, apply);
}

/**
 * Stores the Computer's side of each conflict. Resolves to the moves whose file on the Computer may now be overwritten.
 */
export async function preserve(pass: Pass, moves: Move[]): Promise<Set<Move>> {
  const { catalogue } = pass.sides.journal;
  const isKept = ({ path, found }: Move) =>
    catalogue.histories
      .get(path)
      ?.some(({ generationId, content }) => catalogue.openConflicts.has(generationId) && sameContent(content, found));
  // A directory has nothing of its own to preserve.
  const safe = new Set(moves.filter((move) => !isLeaf(move.found) || isKept(move)));
  await inParallel(
    inBatches(
      moves.filter((move) => !safe.has(move)),
      { sizeOf },
    ),
    TRANSFER_WIDTH,
    async (batch) => {
      for (const move of await store(pass, batch)) safe.add(move);
    },
  );
  return safe;
}

/** Writes what the Computer has at these paths as one entry. Resolves to the moves that are now durable. */
function store(pass: Pass, batch: Move[], ceilingBytes?: number): Promise<Move[]> {
  const { user, address, syncBase } = pass.sides;
  const { versions } = pass.found;
  const isUnchanged = (catalogue: Catalogue, { path }: Move) =>
    catalogue.at(path)?.generationId === versions.get(path)?.generationId;
  return user.write(address, async (staged, commit) => {
    const admitted = batch.filter((move) => {
      const replaced = move.verdict === 'push' ? versions.get(move.path)?.content?.size : 0;
      try {
        staged.reserve(sizeOf(move) - (replaced ?? 0), ceilingBytes);
        return true;
      } catch (error) {
        return pass.fail([move], error);
      }
    });
    const contents = await upload(pass, admitted, staged);
    const uploaded = [...contents.keys()];
    if (uploaded.length === 0) return [];
    const written = await commit((catalogue) => ({
      changes: uploaded
        .filter((move) => move.verdict === 'conflict' || isUnchanged(catalogue, move))
        .map((move) => ({
          path: move.path,
          content: contents.get(move),
          writer: { kind: 'unattributed' },
          origin: syncBase.marker,
          conflict: move.verdict === 'conflict' || undefined,
        })),
    }));
    const taken = new Set(written.map(({ path }) => path));
    for (const { path } of uploaded) {
      if (!taken.has(path)) pass.report.problems.push({ path, reason: 'busy', detail: 'it changed in the store' });
    }
    return uploaded.filter(({ path }) => taken.has(path));
  });
}

/** Resolves to the moves whose bytes are in the store, each with the content that its version gets. */
async function upload(pass: Pass, moves: Move[], staged: StagedUpload): Promise<Map<Move, StoredContent | undefined>> {
  const { root, user } = pass.sides;
  const uploaded = new Map<Move, StoredContent | undefined>();
  try {
    const files = moves.flatMap(({ path, found }) => (found ? { path, hash: found.hash, size: found.size } : []));
    const addresses = await fetchFiles(staged.upload, root, files, user.content.tails);
    await staged.upload.flush();
    for (const move of moves) {
      const { path, found } = move;
      const address = found && addresses.get(found.hash);
      if (address?.size === found?.size) uploaded.set(move, found && { ...found, ...address });
      else pass.report.problems.push({ path, reason: 'busy', detail: CHANGED_MEANWHILE });
    }
  } catch (error) {
    pass.fail(moves, error);
  }
  return uploaded;
}
