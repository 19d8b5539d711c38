/** Turns a caller's write or deletion into changes to a root's current catalogue. */
import { ComputerError, invalidField } from '../../protocol/errors.js';
import { ROOT_ENTRIES_MAX } from '../../protocol/limits.js';
import type { Writer } from '../../protocol/roots.js';
import type { Address, StoredContent } from '../../wire/chunks.js';
import { ancestorsOf, type Content, EMPTY_HASH } from '../../wire/files.js';
import type { Catalogue } from '../stored/catalogue.js';
import type { Change } from '../stored/changes.js';
import { Decline, generationOf, requireAt } from './answers.js';

const DEFAULT_MODES = { file: 0o644, directory: 0o755, symlink: 0o777 };

/** Enough for the deepest single path, and for a thousand of 300 characters in 30 levels. */
const PARENTS_CHARACTERS_MAX = 10_000_000;

export const NEW_DIRECTORY: Content = { type: 'directory', hash: EMPTY_HASH, size: 0, mode: DEFAULT_MODES.directory };

/** Mode bits that are always set, so that the Computer can read back what it was given. */
const OWNER_MODES = { file: 0o400, directory: 0o500, symlink: 0o777 };

export interface Edit {
  path: string;
  writer: Writer;
  expectedGenerationId?: string | null;
}

export function conflictAt(catalogue: Catalogue, path: string, detail: string): Decline {
  const current = catalogue.at(path);
  return new Decline('conflict', `${JSON.stringify(path)} ${detail}.`, current && generationOf(catalogue, current));
}

export function requireExpected(catalogue: Catalogue, { path, expectedGenerationId: expected }: Edit): void {
  // A caller can expect an absent path in two ways: with null, or with the generation of the path's tombstone.
  const allowed = [undefined, catalogue.current.get(path)?.generationId, catalogue.at(path) ? undefined : null];
  if (allowed.includes(expected)) return;
  throw conflictAt(
    catalogue,
    path,
    !catalogue.at(path) ? 'does not exist' : expected ? 'has another generation' : 'exists',
  );
}

export function requireEntryRoom(catalogue: Catalogue, added: number): void {
  if (added > 0 && catalogue.entries + added > ROOT_ENTRIES_MAX)
    throw new ComputerError('limit-exceeded', `A root has at most ${ROOT_ENTRIES_MAX} files and directories.`);
}

/** Returns a change for each missing parent directory, and last the change for the path itself. */
export function writing(
  catalogue: Catalogue,
  edit: Edit,
  params: Omit<StoredContent, 'mode'> & { mode?: number },
): Change[] {
  const { path, writer } = edit;
  const { type } = params;
  requireExpected(catalogue, edit);
  const old = catalogue.at(path)?.content;
  if (old && (old.type === 'directory') !== (type === 'directory'))
    throw conflictAt(catalogue, path, `is a ${old.type}`);
  const parents = ancestorsOf(path).flatMap((above) => {
    const found = catalogue.at(above)?.content?.type;
    if (found && found !== 'directory') throw conflictAt(catalogue, above, `is a ${found}, not a directory`);
    return found ? [] : [{ path: above, content: NEW_DIRECTORY, writer }];
  });
  if (!old) requireEntryRoom(catalogue, parents.length + 1);
  const mode = (params.mode ?? (old?.type === type ? old.mode : DEFAULT_MODES[type])) | OWNER_MODES[type];
  return [...parents, { path, content: { ...params, mode }, writer }];
}

/** As `writing` for each of them, with parents before what is in them. */
export function writingAll(
  catalogue: Catalogue,
  edits: (Edit & { address: Address; type: Content['type']; mode?: number })[],
): Change[] {
  // Each directory above a path is looked up by its own path.
  if (edits.reduce((sum, { path }) => sum + path.length * path.split('/').length, 0) > PARENTS_CHARACTERS_MAX)
    throw new ComputerError('limit-exceeded', 'The paths are too many for their depth. Write fewer at once.');
  const types = new Map(edits.map(({ path, type }) => [path, type]));
  if (types.size < edits.length) throw invalidField('entries', 'two have the same path');
  const changes = new Map<string, Change>();
  for (const edit of edits) {
    const { address, type, mode } = edit;
    const above = ancestorsOf(edit.path).find((path) => (types.get(path) ?? 'directory') !== 'directory');
    if (above) throw invalidField('entries', `${JSON.stringify(above)} is no directory, but has another inside it`);
    for (const change of writing(catalogue, edit, { ...address, type, mode }))
      if (change.path === edit.path || !changes.has(change.path)) changes.set(change.path, change);
  }
  requireEntryRoom(catalogue, [...changes.keys()].filter((path) => !catalogue.at(path)).length);
  return [...changes.values()];
}

export function deleting(catalogue: Catalogue, edit: Edit, { recursive }: { recursive: boolean }): Change[] {
  const { path, writer } = edit;
  requireAt(catalogue, path);
  requireExpected(catalogue, edit);
  const inside = [...catalogue.below(path)].reverse();
  if (inside.length > 0 && !recursive) throw conflictAt(catalogue, path, 'is a directory that is not empty');
  return [...inside, path].map((gone) => ({ path: gone, writer }));
}
