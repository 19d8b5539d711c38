import type { Logger } from 'pino';
import type { State } from '../state/state.js';
import type { Ledger } from './ledger.js';

/** A User's counts of this long share a row of the ledger. */
const ROW_MS = 250;

/** Bytes come in many small pieces, which are written together. */
const BYTES_MS = 10;

interface Parts {
  state: State;
  ledger: Ledger;
  log: Logger;
  isUser(userId: string): boolean;
}

interface Tally {
  from: number;
  amounts: { calls: number; networkBytes: number };
  /** The ledger's row that holds the amounts until their period is known. */
  draft?: number;
}

/** What the daemon counts itself. A call is in the ledger before it is answered, so a crash loses none. */
export class Counts {
  readonly #parts: Parts;
  readonly #tallies = new Map<string, Tally>();
  readonly #unwritten = new Set<string>();
  #rowTimer?: NodeJS.Timeout;
  #bytesTimer?: NodeJS.Timeout;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  addCall(userId: string): void {
    if (this.#add(userId, 'calls', 1)) this.#writeDrafts();
  }

  addBytes(userId: string, bytes: number): void {
    if (this.#add(userId, 'networkBytes', bytes))
      this.#bytesTimer ??= setTimeout(() => this.#writeDrafts(), BYTES_MS).unref();
  }

  /** Spreads each tally over the time that it took. */
  settle(): void {
    const { state, ledger } = this.#parts;
    this.#rowTimer = void clearTimeout(this.#rowTimer);
    this.#bytesTimer = void clearTimeout(this.#bytesTimer);
    if (this.#tallies.size === 0) return;
    this.#write(() => {
      state.transaction(() => {
        for (const [userId, { from, amounts, draft }] of this.#tallies) {
          if (draft !== undefined) ledger.dropDraft(draft);
          ledger.add(userId, { from, to: Date.now() }, amounts);
        }
      });
      this.#tallies.clear();
      this.#unwritten.clear();
    });
  }

  forget(userId: string): void {
    this.#tallies.delete(userId);
    this.#unwritten.delete(userId);
  }

  #add(userId: string, name: keyof Tally['amounts'], amount: number): boolean {
    if (!this.#tallies.has(userId) && !this.#parts.isUser(userId)) return false;
    const tally = this.#tallies.get(userId) ?? { from: Date.now(), amounts: { calls: 0, networkBytes: 0 } };
    tally.amounts[name] += amount;
    this.#tallies.set(userId, tally);
    this.#unwritten.add(userId);
    this.#rowTimer ??= setTimeout(() => this.settle(), ROW_MS).unref();
    return true;
  }

  #writeDrafts(): void {
    this.#bytesTimer = void clearTimeout(this.#bytesTimer);
    this.#write(() => {
      for (const userId of this.#unwritten) {
        const tally = this.#tallies.get(userId);
        if (tally) tally.draft = this.#parts.ledger.draft(userId, tally.amounts, tally.draft);
        this.#unwritten.delete(userId);
      }
    });
  }

  /** No call waits for the disk, or fails with it. What is not written stays for the next time. */
  #write(work: () => void): void {
    try {
      this.#parts.state.unflushed(work);
    } catch (err) {
      this.#parts.log.warn({ err }, 'usage not written');
    }
  }
}
