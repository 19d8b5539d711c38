/**
 * The format of a journal's entries and snapshots. Each is a page: a series of sealed parts, each after its length. A
 * part holds some of the facts as JSON, so that a large page is never in memory as one text.
 */
import { setImmediate as yieldTurn } from 'node:timers/promises';
import * as z from 'zod';
import { damaged } from '../stores/object-store.js';
import { inBatches } from './batches.js';
import type { Vault } from './vault.js';

const PART_FACTS_MAX = 2000;
const LENGTH_BYTES = 4;

export interface Page<Fact> {
  /** The epoch of the owner that wrote the page. */
  epoch: number;
  facts: Fact[];
}

export class PageFormat<Fact> {
  readonly #part: z.ZodType<Page<Fact> & { isLast: boolean }>;

  constructor(fact: z.ZodType<Fact>) {
    this.#part = z.object({ epoch: z.int(), facts: z.array(fact), isLast: z.boolean() });
  }

  async encode(vault: Vault, key: string, { epoch, facts }: Page<Fact>): Promise<Uint8Array> {
    const batches = facts.length > 0 ? [...inBatches(facts, { countMax: PART_FACTS_MAX })] : [[]];
    const pieces: Uint8Array[] = [];
    for (const [index, some] of batches.entries()) {
      if (index > 0) await yieldTurn();
      const sealed = vault.sealJson({ epoch, facts: some, isLast: index === batches.length - 1 }, key, index);
      const length = Buffer.alloc(LENGTH_BYTES);
      length.writeUInt32BE(sealed.length);
      pieces.push(length, sealed);
    }
    return Buffer.concat(pieces);
  }

  async decode(vault: Vault, key: string, bytes: Buffer): Promise<Page<Fact>> {
    const facts: Fact[] = [];
    for (let index = 0, at = 0; at + LENGTH_BYTES <= bytes.length; index++) {
      if (index > 0) await yieldTurn();
      const end = at + LENGTH_BYTES + bytes.readUInt32BE(at);
      const part = vault.openJson(this.#part, bytes.subarray(at + LENGTH_BYTES, end), key, index);
      facts.push(...part.facts);
      if (part.isLast) return { epoch: part.epoch, facts };
      at = end;
    }
    throw damaged(key);
  }
}
