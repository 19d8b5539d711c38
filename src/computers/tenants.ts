import { ComputerError } from '../protocol/errors.js';
import type { State } from '../state/state.js';
import { botKeyOf } from './ids.js';

export interface Tenant {
  botId: string;
  key: string;
  /** Relative to the home directory. */
  directory: string;
  displayNumber: number;
  /** The value of `DISPLAY`. */
  display: string;
}

export const TENANT_DIRECTORY = 'bots/{bot}';

/** A Computer refuses more than `max` tenants. When it stops with all files stored, it keeps only the `keptLatest`. */
const TENANTS = { keptLatest: 256, max: 1024 };

/** The Bots that have used one Computer. Each keeps its display number through rebinds. */
export class Tenants {
  readonly #state: State;
  readonly #computerId: string;

  constructor(state: State, computerId: string) {
    this.#state = state;
    this.#computerId = computerId;
  }

  list(): Tenant[] {
    return this.#state
      .all<{ bot_id: string; display_number: number }>(
        'SELECT bot_id, display_number FROM tenants WHERE computer_id = ? ORDER BY display_number',
        this.#computerId,
      )
      .map((row) => tenantOf(JSON.parse(row.bot_id), row.display_number));
  }

  ensure(botId: string): Tenant {
    const known = this.list();
    const found = known.find((tenant) => tenant.botId === botId);
    if (!found && known.length >= TENANTS.max)
      throw new ComputerError('limit-exceeded', `${TENANTS.max} Bots have used this Computer, which is its limit.`, {
        reason: 'tenants',
        hint: `Hibernate it. It then forgets all but the latest ${TENANTS.keptLatest}, whose files stay.`,
      });
    const gap = known.findIndex((tenant, index) => tenant.displayNumber !== index + 1);
    const displayNumber = found?.displayNumber ?? (gap < 0 ? known.length : gap) + 1;
    // Replacing the row gives it a new rowid, which marks this tenant as the latest.
    this.#state.run(
      'INSERT OR REPLACE INTO tenants VALUES (?, ?, ?)',
      this.#computerId,
      JSON.stringify(botId),
      displayNumber,
    );
    return tenantOf(botId, displayNumber);
  }

  /**
   * Forgets the oldest tenants. Call this only while no desktop runs and the store has every file, since a root that is
   * not stored yet can be found only through its tenant.
   */
  trim(): void {
    const surplus = 'SELECT rowid FROM tenants WHERE computer_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?';
    this.#state.run(`DELETE FROM tenants WHERE rowid IN (${surplus})`, this.#computerId, TENANTS.keptLatest);
  }

  clear(): void {
    this.#state.run('DELETE FROM tenants WHERE computer_id = ?', this.#computerId);
  }
}

function directoryOf(botId: string): string {
  return TENANT_DIRECTORY.replace('{bot}', botKeyOf(botId));
}

/** As the file methods take it. */
export function downloadsOf(botId: string): string {
  return `~/${directoryOf(botId)}/downloads`;
}

function tenantOf(botId: string, displayNumber: number): Tenant {
  return { botId, key: botKeyOf(botId), directory: directoryOf(botId), displayNumber, display: `:${displayNumber}` };
}
