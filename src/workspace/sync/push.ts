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

interface GroupPush {
  scopes: Group;
  /** The paths that the store had in those scopes. */
  surveyed: string[];
  moves: Move[];
}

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
  const ceilingBytes = pass.sides.ceilingBytes ?? Math.max(quotaBytes, usedBytes) + freedBytes;
  const apply = async (batch: Move[], group?: GroupPush) => {
    const stored = await store(pass, batch, { ceilingBytes, group });
    pass.agree(stored);
    for (const { path, wanted } of stored) pass.count(wanted ? 'pushed' : 'removed', path);
  };
  await inParallel(inBatches(loose.filter(({ wanted }) => wanted?.type === 'directory')), 1, (batch) => apply(batch));
  const leaves = loose.filter(({ wanted }) => isLeaf(wanted));
  await inParallel(inBatches(leaves, { sizeOf }), TRANSFER_WIDTH, (batch) => apply(batch));

  const count = moves.filter(({ wanted }) => !wanted).length;
  const isCalm = count === 0 || (await pass.sides.root.calm(count));
  const ready = together.filter((group) => isCalm || group.moves.every(({ wanted }) => wanted));
  const isGone = (group: GroupPush) => group.moves.every(({ wanted }) => !wanted);
  for (const groups of [ready.filter((group) => !isGone(group)), ready.filter(isGone)])
    await inParallel(groups, TRANSFER_WIDTH, (group) => apply(group.moves, group));
  if (!isCalm) pass.report.problems.push({ path: '', reason: 'busy', detail: 'files are still being deleted from it' });
  else if (removals.length > 0) await apply(removals);
  noteWithheld(pass, moves);
  await storeTimes(pass);
}

/** Lets a checkpoint take the groups that one of their members has kept out of the store. */
function noteWithheld({ found: { groups, computer }, report }: Pass, moves: Move[]): void {
  const changed = new Set(moves.map(({ path }) => groups.of(path)));
  for (const problem of report.faults) {
    const group = groups.of(problem.path);
    if (group && changed.delete(group))
      problem.withheld = group.includes('') ? [...computer.keys()].filter((path) => !path.includes('/')) : group;
  }
}

/** Drops the moves of each group that has a member which could not be read. */
function partition({ found, report }: Pass, moves: Move[]): { loose: Move[]; together: GroupPush[] } {
  const isReplacing = ({ path, wanted }: Move) => isLeaf(wanted) && found.store.get(path)?.type === 'directory';
  const groups = new Groups([...found.groups.all, ...moves.filter(isReplacing).map(({ path }) => [path])]);
  const pushes = new Map<Group | undefined, GroupPush>(
    groups.all.map((scopes) => [scopes, { scopes, surveyed: [], moves: [] }]),
  );
  for (const { path } of report.failures) pushes.delete(groups.of(path));
  for (const path of found.versions.keys()) pushes.get(groups.of(path))?.surveyed.push(path);
  const ordered = [...moves.filter(({ wanted }) => !wanted).reverse(), ...moves.filter(({ wanted }) => wanted)];
  for (const move of ordered) pushes.get(groups.of(move.path))?.moves.push(move);
  return {
    loose: moves.filter(({ path }) => !groups.of(path)),
    together: [...pushes.values()].filter((group) => group.moves.length > 0),
  };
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
 * Writes what the Computer has at these paths as one entry. For a `group`, that has all of them or none. Resolves to
 * the moves that are now durable.
 */
function store(
  pass: Pass,
  moves: Move[],
  { ceilingBytes, group }: { ceilingBytes?: number; group?: GroupPush } = {},
): Promise<Move[]> {
  const { user, address, syncBase } = pass.sides;
  const { versions, times } = pass.found;
  const isUnchanged = (catalogue: Catalogue, path: string) =>
    catalogue.at(path)?.generationId === versions.get(path)?.generationId;
  const growthOf = (move: Move) =>
    sizeOf(move) - ((move.verdict === 'push' && versions.get(move.path)?.content?.size) || 0);
  return user.write(address, async (staged, commit) => {
    const admitted = (group ? [moves] : moves.map((move) => [move])).flatMap((unit) => {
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
    if (uploaded.length < (group ? moves.length : 1)) return [];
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
      if (!group) return { changes };
      const members = [...group.surveyed, ...group.scopes.flatMap((scope) => [scope, ...catalogue.below(scope)])];
      const isWhole =
        soundChanges(catalogue, changes).length === moves.length &&
        members.every((path) => isUnchanged(catalogue, path));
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
