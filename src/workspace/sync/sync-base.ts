import { randomUUID } from 'node:crypto';
import type { State } from '../../state/state.js';
import { ancestorsOf, type Content, parentOf } from '../../wire/files.js';
import type { RootJournal } from '../stored/journal.js';

export interface AgreedFile {
  content: Content;
  stamp: string | null;
}

/** One root on one provider's volume. */
export interface Place {
  computerId: string;
  providerId: string;
  rootKey: string;
}

type Row = Content & { path: string; stamp: string | null };

/**
 * What a root's directory and the store both held at their last sync. A file that is in the sync base but missing on
 * one side was deleted there. That inference needs both sides to be the same ones as before, so two things are checked:
 *
 * - The directory must carry the base's marker. A new directory lacks files that nobody deleted.
 * - The journal must have seen the witness, which is the newest version at the time of the base's last update. An older
 *   copy of the store also lacks files that nobody deleted.
 */
export class SyncBase {
  private constructor(
    readonly state: State,
    readonly journal: RootJournal,
    readonly marker: string,
    /** Whether the directory has ever been fully restored from the store. Until then nothing is pushed from it. */
    public restored: boolean,
  ) {}

  static find(
    state: State,
    journal: RootJournal,
    { computerId, providerId, rootKey }: Place,
    marker: string | null,
  ): SyncBase | undefined {
    const [row] = state.all<{ marker: string; restored: number; witness: string | null }>(
      'SELECT marker, restored, witness FROM root_markers WHERE computer_id = ? AND provider_id = ? AND root_key = ?',
      computerId,
      providerId,
      rootKey,
    );
    if (row?.marker !== marker || (row.witness && !journal.catalogue.hasSeen(row.witness))) return undefined;
    return new SyncBase(state, journal, row.marker, row.restored === 1);
  }

  /** Starts an empty sync base with a new marker. It replaces any earlier base for this root and volume. */
  static begin(state: State, journal: RootJournal, { computerId, providerId, rootKey }: Place): SyncBase {
    const marker = randomUUID();
    state.run(
      'INSERT OR REPLACE INTO root_markers VALUES (?, ?, ?, ?, 0, NULL, 0)',
      marker,
      computerId,
      providerId,
      rootKey,
    );
    return new SyncBase(state, journal, marker, false);
  }

  static forgetComputer(state: State, computerId: string): void {
    state.run('DELETE FROM root_markers WHERE computer_id = ?', computerId);
  }

  markRestored(): void {
    this.state.run('UPDATE root_markers SET restored = 1 WHERE marker = ?', this.marker);
    this.restored = true;
  }

  at(path: string): Content | undefined {
    const query = 'SELECT type, hash, size, mode FROM agreed_files WHERE marker = ? AND path = ?';
    return this.state.all<Content>(query, this.marker, path)[0];
  }

  paths(): string[] {
    return this.state.all<Row>('SELECT path FROM agreed_files WHERE marker = ?', this.marker).map(({ path }) => path);
  }

  /** The stamps of a directory's own entries. */
  stampsIn(directory: string): Map<string, string | null> {
    // Every path sorts before a blob.
    const [from, to] = directory === '' ? ['', Uint8Array.of(0)] : [`${directory}/`, `${directory}0`];
    const query = `SELECT path, stamp FROM agreed_files
      WHERE marker = ? AND path > ? AND path < ? AND instr(substr(path, length(?) + 1), '/') = 0`;
    return new Map(this.state.all<Row>(query, this.marker, from, to, from).map(({ path, stamp }) => [path, stamp]));
  }

  /** The guest's digest of each directory whose entries were found to be the same as here, and still are here. */
  cleanDirectories(): Map<string, string> {
    const query = 'SELECT path, digest FROM clean_directories WHERE marker = ?';
    const rows = this.state.all<{ path: string; digest: string }>(query, this.marker);
    return new Map(rows.map(({ path, digest }) => [path, digest]));
  }

  markClean(directories: { path: string; digest: string | null }[]): void {
    if (directories.length === 0) return;
    this.state.transaction(() => {
      for (const { path, digest } of directories)
        if (digest)
          this.state.run('INSERT OR REPLACE INTO clean_directories VALUES (?, ?, ?)', this.marker, path, digest);
    });
  }

  /** The sync base has the content of every current version up to this entry of the journal. */
  get comparedEntry(): number {
    const query = 'SELECT compared_entry AS entry FROM root_markers WHERE marker = ?';
    return this.state.all<{ entry: number }>(query, this.marker)[0]?.entry ?? 0;
  }

  markCompared(entry: number): void {
    if (entry === this.comparedEntry) return;
    const query = 'UPDATE root_markers SET compared_entry = ?, witness = coalesce(?, witness) WHERE marker = ?';
    this.state.run(query, entry, this.journal.catalogue.newest ?? null, this.marker);
  }

  /** The files in the given subtrees, and their ancestors. */
  load(scopes: string[]): Map<string, AgreedFile> {
    const select = (where: string, ...values: string[]) =>
      this.state.all<Row>(
        `SELECT path, type, hash, size, mode, stamp FROM agreed_files WHERE marker = ? ${where}`,
        this.marker,
        ...values,
      );
    const rows = scopes.includes('')
      ? select('')
      : [
          ...[...new Set([...scopes, ...scopes.flatMap(ancestorsOf)])].flatMap((path) => select('AND path = ?', path)),
          // "0" is the character after "/".
          ...scopes.flatMap((scope) => select('AND path > ? AND path < ?', `${scope}/`, `${scope}0`)),
        ];
    return new Map(rows.map(({ path, stamp, ...content }) => [path, { content, stamp }]));
  }

  /** Updates the sync base. A path without `content` is recorded as absent on both sides. */
  record(files: { path: string; content?: Content; stamp?: string | null }[]): void {
    if (files.length === 0) return;
    this.state.transaction(() => {
      const { newest } = this.journal.catalogue;
      if (newest) this.state.run('UPDATE root_markers SET witness = ? WHERE marker = ?', newest, this.marker);
      for (const directory of new Set(
        files.flatMap(({ path, content }) => (content ? parentOf(path) : [parentOf(path), path])),
      ))
        this.state.run('DELETE FROM clean_directories WHERE marker = ? AND path = ?', this.marker, directory);
      for (const { path, content, stamp = null } of files) {
        if (content) {
          const values = [this.marker, path, content.type, content.hash, content.size, content.mode, stamp];
          this.state.run('INSERT OR REPLACE INTO agreed_files VALUES (?, ?, ?, ?, ?, ?, ?)', ...values);
        } else {
          this.state.run('DELETE FROM agreed_files WHERE marker = ? AND path = ?', this.marker, path);
        }
      }
    });
  }
}
