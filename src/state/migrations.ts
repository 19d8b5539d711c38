/** The oldest version of the state that this daemon can open. */
export const FIRST_VERSION = 5;

/**
 * The first migration makes a state of `FIRST_VERSION`, and each of the others raises the version by one.
 * Add to the end; never edit one that has been released.
 * Ids from callers are stored as JSON strings, since SQLite's text ends at a NUL.
 */
export const migrations: readonly string[] = [
  `
  CREATE TABLE store (id TEXT NOT NULL) STRICT;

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
    witness TEXT,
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

  CREATE TABLE tokens (hash TEXT PRIMARY KEY, info TEXT NOT NULL) STRICT;

  CREATE TABLE control (computer_id TEXT PRIMARY KEY, ledger TEXT NOT NULL) STRICT;

  CREATE TABLE events (cursor INTEGER PRIMARY KEY, event TEXT NOT NULL) STRICT;

  CREATE TABLE effects (
    key TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    record BLOB NOT NULL,
    expires_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX effects_by_expiry ON effects (expires_at);

  CREATE TABLE processes (
    computer_id TEXT NOT NULL,
    bot_key TEXT NOT NULL,
    process_id TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (computer_id, bot_key, process_id)
  ) STRICT;

  CREATE TABLE owned_users (user_id TEXT PRIMARY KEY, collected_at INTEGER NOT NULL) STRICT;

  CREATE TABLE history (
    computer_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (computer_id, kind, key)
  ) STRICT;
  CREATE INDEX history_in_order ON history (computer_id, kind);

  CREATE TABLE audit (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    token_id TEXT NOT NULL,
    user_id TEXT NOT NULL,
    entry TEXT NOT NULL
  ) STRICT;
  CREATE INDEX audit_by_token ON audit (token_id);
  CREATE INDEX audit_by_user ON audit (user_id);
  `,
  `
  ALTER TABLE events ADD COLUMN user_id TEXT;
  UPDATE events SET user_id = event -> '$.userId';
  CREATE INDEX events_by_user ON events (user_id);
  CREATE TABLE event_marks (name TEXT PRIMARY KEY, cursor INTEGER NOT NULL) STRICT;
  INSERT INTO event_marks SELECT 'floor', coalesce(min(cursor), 1) - 1 FROM events;

  ALTER TABLE effects ADD COLUMN owner TEXT NOT NULL DEFAULT '';
  ALTER TABLE effects ADD COLUMN outcome_bytes INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX effects_with_outcomes ON effects (owner) WHERE outcome_bytes > 0;

  CREATE INDEX computers_by_user ON computers (record ->> 'userId');
  `,
  `
  ALTER TABLE store ADD COLUMN purges_read INTEGER NOT NULL DEFAULT 0;
  CREATE TABLE purges_due (user_id TEXT PRIMARY KEY) STRICT;

  UPDATE computers SET record = json_set(
    json_remove(record, '$.slots', '$.state', '$.backend', '$.synced', '$.stoppedFor', '$.usedAt'),
    '$.volumeSets', json((
      SELECT json_group_array(json(iif(value ->> 'use' = 'spare', json_set(value, '$.use', 'standby'), value)))
      FROM json_each(record, '$.slots')
    )),
    -- A patch leaves out the fields that are null.
    '$.status', json_patch('{}', json_object(
      'name', record ->> 'state',
      'guest', json(record -> 'backend'),
      'usedAt', iif(record ->> 'state' = 'paused', record ->> 'usedAt', NULL),
      'isUnsynced', json(iif(record ->> 'backend' IS NULL AND NOT record ->> 'synced', 'true', NULL)),
      'hasContainer', json(iif(record ->> 'state' = 'lost', 'true', NULL)),
      'nextReason', record ->> 'stoppedFor'
    ))
  );
  `,
  `
  ALTER TABLE root_markers ADD COLUMN compared_entry INTEGER NOT NULL DEFAULT 0;
  CREATE TABLE clean_directories (
    marker TEXT NOT NULL REFERENCES root_markers ON DELETE CASCADE,
    path TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (marker, path)
  ) STRICT, WITHOUT ROWID;
  `,
  `
  CREATE TABLE webhooks (id TEXT PRIMARY KEY, sealed BLOB NOT NULL, dropped INTEGER NOT NULL DEFAULT 0) STRICT;
  CREATE TABLE deliveries (
    webhook_id TEXT NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    user_id TEXT NOT NULL,
    cursor INTEGER NOT NULL,
    type TEXT NOT NULL,
    event TEXT NOT NULL,
    UNIQUE (webhook_id, user_id, cursor)
  ) STRICT;
  CREATE INDEX deliveries_by_type ON deliveries (webhook_id, user_id, type, cursor);

  CREATE TABLE meters (volume_set_id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
  CREATE TABLE usage (
    user_id TEXT NOT NULL,
    grain_ms INTEGER NOT NULL,
    from_ms INTEGER NOT NULL,
    to_ms INTEGER NOT NULL,
    running_ms REAL NOT NULL,
    paused_ms REAL NOT NULL,
    unmeasured_ms REAL NOT NULL,
    cpu_ms REAL NOT NULL,
    memory_mib_seconds REAL NOT NULL,
    network_bytes REAL NOT NULL,
    calls REAL NOT NULL
  ) STRICT;
  CREATE INDEX usage_by_user ON usage (user_id, to_ms);
  CREATE INDEX usage_by_grain ON usage (grain_ms, to_ms);
  CREATE TABLE stored_sizes (
    user_id TEXT NOT NULL,
    from_ms INTEGER NOT NULL,
    checked_ms INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (user_id, from_ms)
  ) STRICT, WITHOUT ROWID;
  `,
];
