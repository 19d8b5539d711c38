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
    if (found) return found;
    const displayNumber = (known.at(-1)?.displayNumber ?? 0) + 1;
    this.#state.run('INSERT INTO tenants VALUES (?, ?, ?)', this.#computerId, JSON.stringify(botId), displayNumber);
    return tenantOf(botId, displayNumber);
  }

  clear(): void {
    this.#state.run('DELETE FROM tenants WHERE computer_id = ?', this.#computerId);
  }
}

function tenantOf(botId: string, displayNumber: number): Tenant {
  const key = botKeyOf(botId);
  return { botId, key, directory: TENANT_DIRECTORY.replace('{bot}', key), displayNumber, display: `:${displayNumber}` };
}
