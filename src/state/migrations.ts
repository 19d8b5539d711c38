/**
 * Migration N takes the state from version N-1 to N. Add to the end; never edit one that has been released.
 * Ids from callers are stored as JSON strings, since SQLite's text ends at a NUL.
 */
export const migrations: readonly string[] = [
  `
  CREATE TABLE instance (id TEXT NOT NULL) STRICT;
  INSERT INTO instance VALUES (lower(hex(randomblob(6))));

  CREATE TABLE computers (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

  CREATE TABLE tenants (
    computer_id TEXT NOT NULL,
    bot_id TEXT NOT NULL,
    display_number INTEGER NOT NULL,
    PRIMARY KEY (computer_id, bot_id),
    UNIQUE (computer_id, display_number)
  ) STRICT;

  CREATE TABLE root_markers (
    marker TEXT PRIMARY KEY,
    computer_id TEXT NOT NULL,
    provider_id TEXT NOT NULL,
    root_key TEXT NOT NULL,
    restored INTEGER NOT NULL,
    UNIQUE (computer_id, provider_id, root_key)
  ) STRICT;

  CREATE TABLE agreed_files (
    marker TEXT NOT NULL REFERENCES root_markers ON DELETE CASCADE,
    path TEXT NOT NULL,
    type TEXT NOT NULL,
    hash TEXT NOT NULL,
    size INTEGER NOT NULL,
    mode INTEGER NOT NULL,
    stamp TEXT,
    PRIMARY KEY (marker, path)
  ) STRICT, WITHOUT ROWID;
  `,
];
