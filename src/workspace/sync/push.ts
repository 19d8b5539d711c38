/** The half of a sync pass that changes the store. */
import { inParallel } from '../../base/async.js';
import { inBatches, TRANSFER_WIDTH } from '../../content/batches.js';
import { fetchFiles } from '../../content/fetch.js';
import type { StoredContent } from '../../wire/chunks.js';
import { CHANGED_MEANWHILE, sameContent } from '../../wire/files.js';
import { type Group, Groups } from '../../wire/groups.js';
import type { Catalogue } from '../stored/catalogue.js';
import { type Change, soundChanges } from '../stored/changes.js';
import type { StagedUpload } from '../stored/staged-upload.js';
import type { Pass } from './pass.js';
import { isLeaf, type Move } from './planner.js';

const sizeOf = ({ found }: Move) => found?.size ?? 0;

/**
 * Each group is stored in one entry, with its deletions. So is a file with the contents of the directory that it
 * replaces. The other deletions go last, so that a renamed file is always stored under one of its names.
 */
export async function push(pass: Pass, moves: Move[]): Promise<void> {
  const { loose, together } = partition(pass, moves);
  const removals = loose.filter(({ wanted }) => !wanted).reverse();
  const freedBytes = removals.reduce((sum, { path }) => sum + (pass.found.store.get(path)?.size ?? 0), 0);
  // Files that this pass will delete count as free space, even if the User is over a quota that has been lowered.
  const { quotaBytes, usedBytes } = pass.sides.user;
  const ceilingBytes = Math.max(quotaBytes, usedBytes) + freedBytes;
  const applying = (isAtomic: boolean) => async (batch: Move[]) => {
    const stored = await store(pass, batch, { ceilingBytes, isAtomic });
    pass.agree(stored);
    for (const { path, wanted } of stored) pass.count(wanted ? 'pushed' : 'removed', path);
  };
  await inParallel(inBatches(loose.filter(({ wanted }) => wanted?.type === 'directory')), 1, applying(false));
  const leaves = loose.filter(({ wanted }) => isLeaf(wanted));
  await inParallel(inBatches(leaves, { sizeOf }), TRANSFER_WIDTH, applying(false));

  const count = moves.filter(({ wanted }) => !wanted).length;
  const isCalm = count === 0 || (await pass.sides.root.calm(count));
  const ready = together.filter((batch) => isCalm || batch.every(({ wanted }) => wanted));
  const isGone = (batch: Move[]) => batch.every(({ wanted }) => !wanted);
  for (const batches of [ready.filter((batch) => !isGone(batch)), ready.filter(isGone)])
    await inParallel(batches, TRANSFER_WIDTH, applying(true));
  if (!isCalm) pass.report.problems.push({ path: '', reason: 'busy', detail: 'files are still being deleted from it' });
  else if (removals.length > 0) await applying(false)(removals);
  await storeTimes(pass);
}

/** Drops the moves of each group that has a member which could not be read. */
function partition({ found, report }: Pass, moves: Move[]): { loose: Move[]; together: Move[][] } {
  const isReplacing = ({ path, wanted }: Move) => isLeaf(wanted) && found.store.get(path)?.type === 'directory';
  const groups = new Groups([...found.groups.all, ...moves.filter(isReplacing).map(({ path }) => [path])]);
  const byGroup = new Map<Group | undefined, Move[]>([undefined, ...groups.all].map((group) => [group, []]));
  for (const move of moves) byGroup.get(groups.of(move.path))?.push(move);
  const broken = new Set(report.failures.map(({ path }) => groups.of(path)));
  const together = groups.all.flatMap((group) => {
    const own = (!broken.has(group) && byGroup.get(group)) || [];
    const ordered = [...own.filter(({ wanted }) => !wanted).reverse(), ...own.filter(({ wanted }) => wanted)];
    return own.length > 0 ? [ordered] : [];
  });
  return { loose: byGroup.get(undefined) ?? [], together };
}

/** A new time alone makes no new version. */
async function storeTimes({ sides, found }: Pass): Promise<void> {
  const { computer, stamps, times, touched, versions } = found;
  const touches = [...touched].flatMap((path) => {
    const [generationId, modifiedAtMs] = [versions.get(path)?.generationId, times.get(path)];
    return generationId && modifiedAtMs !== undefined ? { is: 'touched' as const, generationId, modifiedAtMs } : [];
  });
  if (touches.length === 0) return;
  await sides.user.write(sides.address, (_, commit) => commit(() => ({ changes: [], touches })));
  sides.syncBase.record([...touched].map((path) => ({ path, content: computer.get(path), stamp: stamps.get(path) })));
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

/**
 * Writes what the Computer has at these paths as one entry. With `isAtomic`, that has all of them or none. Resolves to
 * the moves that are now durable.
 */
function store(
  pass: Pass,
  moves: Move[],
  { ceilingBytes, isAtomic }: { ceilingBytes?: number; isAtomic?: boolean } = {},
): Promise<Move[]> {
  const { user, address, syncBase } = pass.sides;
  const { versions, times } = pass.found;
  const isUnchanged = (catalogue: Catalogue, path: string) =>
    catalogue.at(path)?.generationId === versions.get(path)?.generationId;
  const growthOf = (move: Move) =>
    sizeOf(move) - ((move.verdict === 'push' && versions.get(move.path)?.content?.size) || 0);
  return user.write(address, async (staged, commit) => {
    const admitted = (isAtomic ? [moves] : moves.map((move) => [move])).flatMap((unit) => {
      try {
        staged.reserve(
          unit.reduce((sum, move) => sum + growthOf(move), 0),
          ceilingBytes,
        );
        return unit;
      } catch (error) {
        pass.fail(unit, error);
        return [];
      }
    });
    const contents = await upload(pass, admitted, staged);
    const uploaded = [...contents.keys()];
    if (uploaded.length < (isAtomic ? moves.length : 1)) return [];
    const written = await commit((catalogue) => {
      const changes = uploaded
        .filter(({ verdict, path }) => verdict === 'conflict' || isUnchanged(catalogue, path))
        .map(
          (move): Change => ({
            path: move.path,
            content: contents.get(move),
            modifiedAtMs: times.get(move.path),
            writer: { kind: 'unattributed' },
            origin: syncBase.marker,
            conflict: move.verdict === 'conflict' || undefined,
          }),
        );
      if (!isAtomic) return { changes };
      const members = moves.flatMap(({ path }) => pass.found.groups.of(path) ?? []);
      const isWhole =
        soundChanges(catalogue, changes).length === moves.length &&
        [...new Set(members)].every((path) => isUnchanged(catalogue, path));
      return { changes: isWhole ? changes : [] };
    });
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
