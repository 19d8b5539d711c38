import * as z from 'zod';
import { storedContent } from '../wire/chunks.js';
import { Journal } from './journal.js';
import { type Page, PageFormat } from './pages.js';
import type { Reference } from './reach.js';
import type { Vault } from './vault.js';

const added = z.object({
  is: z.literal('added'),
  id: z.string(),
  /** These are kept for as long as the record is. */
  contents: z.array(storedContent),
  record: z.unknown(),
});
export type Added = z.infer<typeof added>;

const fact = z.discriminatedUnion('is', [added, z.object({ is: z.literal('deleted'), id: z.string() })]);
type Fact = z.infer<typeof fact>;

export const RECORD_PAGES = new PageFormat(fact);

/** Records that refer to contents, such as checkpoints. Collection needs only the contents, so a record may be anything. */
export class RecordTable {
  epoch = 0;
  /** By id, in the order of writing. */
  readonly records = new Map<string, Added>();

  apply({ epoch, facts }: Page<Fact>): void {
    this.epoch = Math.max(this.epoch, epoch);
    for (const one of facts) {
      if (one.is === 'added') this.records.set(one.id, one);
      else this.records.delete(one.id);
    }
  }

  includes([first]: Fact[]): boolean {
    return first !== undefined && this.records.has(first.id) === (first.is === 'added');
  }

  snapshot(): Page<Fact> {
    return { epoch: this.epoch, facts: [...this.records.values()] };
  }

  references(): Reference[] {
    return [...this.records.values()].flatMap(({ contents }) => contents);
  }
}

export type RecordJournal = Journal<Fact, RecordTable>;

export function openRecordJournal(vault: Vault, prefix: string): RecordJournal {
  return new Journal({ vault, prefix, format: RECORD_PAGES, newCatalogue: () => new RecordTable() });
}
