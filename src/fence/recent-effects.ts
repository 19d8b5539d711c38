import { closeSync, constants, ftruncateSync, openSync, readFileSync, writeSync } from 'node:fs';
import { ComputerError } from '../protocol/errors.js';

/** The keyed digests of an effect's User, identity and parameters, in hex. */
export interface Entry {
  owner: string;
  key: string;
  digest: string;
}

export interface Recent extends Entry {
  expiresAt: number;
  /** Absent if a crash has taken it. */
  record?: string;
}

const DIGEST_CHARACTERS = 64;
const TIME_CHARACTERS = 16;
const SLOT_BYTES = 3 * DIGEST_CHARACTERS + TIME_CHARACTERS;
const SLOT = /([0-9a-f]{64})([0-9a-f]{64})([0-9a-f]{64}) +(\d+)\n/g;
const EMPTY_SLOT = Buffer.alloc(SLOT_BYTES);

/**
 * The newest effects, in memory. Each also has a slot in a file, which says only that it may have run, and which is written
 * before it does. So a crash loses outcomes, but lets no effect run twice. An effect that has to give up its slot is spilled.
 */
export class RecentEffects {
  #file: number;
  readonly #slots: (Recent | undefined)[];
  readonly #slotOf = new Map<string, number>();
  readonly #spill: (effects: Recent[]) => void;
  #next = 0;

  constructor(path: string, slots: number, spill: (effects: Recent[]) => void) {
    this.#file = openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600);
    this.#slots = Array.from({ length: slots });
    this.#spill = spill;
    const left = readFileSync(this.#file, 'latin1').matchAll(SLOT);
    for (const { index, 1: owner = '', 2: key = '', 3: digest = '', 4: time } of left) {
      this.#slots[index / SLOT_BYTES] = { owner, key, digest, expiresAt: Number(time) };
      this.#slotOf.set(key, index / SLOT_BYTES);
    }
  }

  get(key: string): Recent | undefined {
    return this.#slots[this.#slotOf.get(key) ?? -1];
  }

  set(effect: Recent): void {
    if (this.#file < 0) throw new ComputerError('provider-unavailable', 'The daemon is shutting down.');
    const { owner, key, digest, expiresAt } = effect;
    let slot = this.#slotOf.get(key);
    if (
      slot === undefined ||
      this.#slots[slot]?.digest !== digest ||
      (this.#slots[slot]?.expiresAt ?? 0) <= Date.now()
    ) {
      slot ??= this.#vacate();
      const line = `${owner}${key}${digest}${`${expiresAt}\n`.padStart(TIME_CHARACTERS)}`;
      if (writeSync(this.#file, line, slot * SLOT_BYTES, 'latin1') < SLOT_BYTES) throw new Error('The disk is full.');
      this.#slotOf.set(key, slot);
    }
    this.#slots[slot] = effect;
  }

  delete(key: string): void {
    const slot = this.#slotOf.get(key);
    if (slot === undefined) return;
    writeSync(this.#file, EMPTY_SLOT, 0, SLOT_BYTES, slot * SLOT_BYTES);
    this.#slots[slot] = undefined;
    this.#slotOf.delete(key);
  }

  keysOf(owner: string): string[] {
    return this.#slots.flatMap((effect) => (effect?.owner === owner ? effect.key : []));
  }

  close(): void {
    try {
      this.#spillLive(this.#slots);
      ftruncateSync(this.#file);
    } catch {
      // On a full disk the file stays, as after a crash.
    }
    closeSync(this.#file);
    this.#file = -1;
  }

  #vacate(): number {
    const slot = this.#next;
    const oldest = this.#slots[slot];
    this.#spillLive([oldest]);
    if (oldest) this.#slotOf.delete(oldest.key);
    this.#slots[slot] = undefined;
    this.#next = (slot + 1) % this.#slots.length;
    return slot;
  }

  #spillLive(effects: (Recent | undefined)[]): void {
    const live = effects.flatMap((effect) => (effect && effect.expiresAt > Date.now() ? effect : []));
    if (live.length > 0) this.#spill(live);
  }
}
