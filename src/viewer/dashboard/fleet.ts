import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { type ComputerError, ignoring, messageOf } from '../../protocol/errors.js';
import type { ComputerOverview } from '../../protocol/methods/computer.js';
import type { Event } from '../../protocol/methods/events.js';
import type { Result } from '../../protocol/methods.js';
import { allComputers } from '../../protocol/pages.js';
import { Line, type LineStatus } from '../shared/line.js';
import { Store } from '../shared/store.js';

/** Health, sync and desktops change without an event, so they are also polled this often. */
const POLL_MS = 5 * SECOND_MS;

/**
 * After a listing, the page waits this many times as long as the listing took, so many events cannot overload the
 * daemon.
 */
const LISTING_SHARE = 10;
const LIST_REST_MS = 200;

export interface FleetState {
  line: LineStatus;
  refusal?: ComputerError;
  status?: Result<'daemon.status'>;
  computers?: ComputerOverview[];
  /** How many events there have been. */
  changes: number;
  problem?: string;
}

export const idsOf = ({ userId, forkId }: ComputerOverview) => ({ userId, forkId });

/** All Computers of the daemon, kept up to date. */
export class Fleet extends Store<FleetState> {
  readonly line: Line;

  constructor(token: string) {
    super({ line: 'connecting', changes: 0 });
    this.line = new Line(token);
    void this.line.keep(
      (signal) =>
        Promise.race([
          this.line.stream('events.watch', { streamWindow: 64 }, signal, (event) => this.#onEvent(event)),
          this.#follow(signal),
          this.#followHealth(signal),
        ]),
      (line, refusal) => this.set({ line, refusal }),
    );
  }

  /** If the call fails, shows the error and resolves to undefined. */
  attempt<T>(call: Promise<T>): Promise<T | undefined> {
    this.set({ problem: undefined });
    return call.catch((error: unknown) => void this.set({ problem: messageOf(error) }));
  }

  /**
   * The tab reuses one link per desktop, so that reopening a viewer that was closed in a takeover resumes the takeover.
   */
  async linkTo(computer: ComputerOverview, botId: string): Promise<Result<'viewer.open'>> {
    const [ids, key] = [{ ...idsOf(computer), botId }, `computerd.link.${computer.computerId}.${botId}`];
    const id = sessionStorage.getItem(key);
    const renewed = id ? await this.line.call('viewer.renew', { ...ids, id }).catch(ignoring('not-found')) : undefined;
    const link =
      renewed ?? (await this.line.call('viewer.open', { ...ids, control: true, scope: 'bot', name: 'Operator' }));
    sessionStorage.setItem(key, link.id);
    return link;
  }

  #onEvent(event: Event): void {
    if (event.type === 'workspace.stored') return;
    // A new lease is applied at once, so that the thumbnail goes blank without waiting for the next listing.
    const computers = this.state.computers?.map((computer) =>
      event.type === 'lease.granted' && computer.userId === event.userId && computer.forkId === event.forkId
        ? { ...computer, leases: [...computer.leases.filter(({ id }) => id !== event.lease.id), event.lease] }
        : computer,
    );
    this.set({ computers, changes: this.state.changes + 1 });
  }

  async #follow(signal: AbortSignal): Promise<never> {
    for (;;) {
      const [{ changes }, startedAt] = [this.state, performance.now()];
      this.set({ computers: await allComputers((page) => this.line.call('computer.list', page)) });
      await delay(Math.min(POLL_MS, Math.max(LIST_REST_MS, LISTING_SHARE * (performance.now() - startedAt))), signal);
      await this.until((state) => state.changes !== changes, AbortSignal.timeout(POLL_MS)).catch(() => {});
      await whileHidden(signal);
    }
  }

  async #followHealth(signal: AbortSignal): Promise<never> {
    for (; ; await delay(POLL_MS, signal).then(() => whileHidden(signal)))
      this.set({ status: await this.line.call('daemon.status') });
  }
}

export async function whileHidden(signal: AbortSignal): Promise<void> {
  while (document.hidden) await delay(SECOND_MS, signal);
  signal.throwIfAborted();
}
