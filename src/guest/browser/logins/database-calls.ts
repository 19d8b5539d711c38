/** The guest's calls to the script in `../page/`, which reads and writes one origin's IndexedDB in the hidden page. */

/** Stands for the value of a record that exists, but is not shared. It is never written to a browser. */
export const LEFT_OUT = '';

/** The name of the storage bucket, and of its database, through which keys that cannot be exported are read. */
export const KEY_BUCKET = 'computerd-keys';

export interface Schema {
  version: number;
  stores: {
    name: string;
    keyPath: string | string[] | null;
    autoIncrement: boolean;
    indexes: { name: string; keyPath: string | string[]; unique: boolean; multiEntry: boolean }[];
  }[];
}

export interface StoreQuery {
  name: string;
  /** The keys of the records that are shared already. They are read however large the store has become. */
  known: string[];
  /** The store is not read if it still has this count. */
  unlessCount?: number;
}

export interface StoreContents {
  name: string;
  count: number;
  /** Encoded keys and values. */
  records: [string, string][];
  /** The work of reading the store, as a number of characters. */
  cost: number;
}

export interface DatabaseChange {
  name: string;
  /** Null deletes the database. */
  schema: Schema | null;
  /** A null value deletes the record. */
  records: { store: string; key: string; value: string | null }[];
  /** Whether a tab shows the origin. Its page could block a deletion, so then only the records are deleted. */
  isInUse: boolean;
}

export interface DatabaseCalls {
  /** Opens every database. The schema is null for one that is blocked, such as by a page's upgrade. */
  connect(): Promise<[string, Schema | null][]>;
  /** Each of `tokens` stands in a value for the bytes of a key, which are in `KEY_BUCKET`. */
  read(query: { name: string; stores: StoreQuery[] }): Promise<{ stores: StoreContents[]; tokens: string[] }>;
  dropKeys(): Promise<void>;
  /** Resolves to false if some of the change is still to be made. */
  write(change: DatabaseChange): Promise<boolean>;
}
