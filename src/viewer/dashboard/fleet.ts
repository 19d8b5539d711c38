import { delay, onAbort, untilAborted } from '../../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { ComputerError, ignoring } from '../../protocol/errors.js';
import type { ComputerOverview } from '../../protocol/methods/computer.js';
import type { Event } from '../../protocol/methods/events.js';
import type { Params, Result } from '../../protocol/methods.js';
import { allComputers } from '../../protocol/pages.js';
import { Line, type LineStatus } from '../shared/line.js';
import { Store, whileHidden } from '../shared/store.js';

/** Health, sync and desktops change without an event, so they are also polled this often. */
const POLL_MS = 5 * SECOND_MS;

/**
 * After a listing, the page waits this many times as long as the listing took, so many events cannot overload the
 * daemon.
 */
const LISTING_SHARE = 10;
const LIST_REST_MS = 200;

/** A sleeping Computer is listed only after its events, and with all the others this often. */
const LIST_ALL_MS = 5 * MINUTE_MS;

/** A purge goes on for a while after the User's last event. */
const STIRRED = { forMs: 15 * SECOND_MS, usersMax: 1000 };

export interface Failure {
  id: number;
  /** Such as "Rebind ada". */
  doing: string;
  error: ComputerError;
}

export interface FleetState {
  line: LineStatus;
  refusal?: ComputerError;
  status?: Result<'daemon.status'>;
  computers?: ComputerOverview[];
  /** The sleeping Computers have been listed too. */
  isWhole?: boolean;
  /** The token lacks the scope `events`, so the page only polls. */
  isDeaf?: boolean;
  /** How many events there have been. */
  changes: number;
  failures: Failure[];
}

export const idsOf = ({ userId, forkId }: ComputerOverview) => ({ userId, forkId });

export const isAwake = ({ containerId, state }: ComputerOverview) =>
  containerId !== undefined || ['starting', 'stopping', 'updating'].includes(state);

/** All Computers of the daemon, kept up to date. */
export class Fleet extends Store<FleetState> {
  readonly line: Line;
  /** The time of each User's last event. */
  readonly #stirred = new Map<string, number>();
  #lastFailureId = 0;
  #hasHelpChanged = false;

  constructor(token: string) {
    super({ line: 'connecting', changes: 0, failures: [] });
    this.line = new Line(token);
    void this.line.keep(
      (signal) => Promise.race([this.#listen(signal), this.#follow(signal), this.#followHealth(signal)]),
      (line, refusal) => this.set({ line, refusal }),
    );
  }

  /** If the call fails, shows that until it is dismissed, and resolves to undefined. */
  attempt<T>(doing: string, call: Promise<T>): Promise<T | undefined> {
    return call.catch((error: unknown) => {
      const failure = { id: ++this.#lastFailureId, doing, error: ComputerError.from(error) };
      return void this.set({ failures: [...this.state.failures, failure] });
    });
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

  async #listen(signal: AbortSignal): Promise<never> {
    await this.line
      .stream('events.watch', { streamWindow: 64 }, signal, (event) => this.#onEvent(event))
      .catch(ignoring('forbidden'));
    this.set({ isDeaf: true });
    return untilAborted(signal);
  }

  #onEvent(event: Event): void {
    if (event.userId === undefined || /^(workspace|network)\./.test(event.type)) return;
    this.#stirred.set(event.userId, Date.now());
    this.#hasHelpChanged ||= event.type.startsWith('help.');
    this.set({ changes: this.state.changes + 1 });
    if (event.type !== 'lease.granted') return;
    // A new lease is applied at once, so that the thumbnail goes blank without waiting for the next listing.
    const computers = this.state.computers?.map((computer) =>
      computer.userId === event.userId && computer.forkId === event.forkId
        ? { ...computer, leases: [...computer.leases.filter(({ id }) => id !== event.lease.id), event.lease] }
        : computer,
    );
    this.set({ computers });
  }

  async #follow(signal: AbortSignal): Promise<never> {
    for (let allAt = -Infinity; ; ) {
      const [{ changes }, startedAt] = [this.state, performance.now()];
      const isEnough = await this.#listAwake();
      const restMs = LISTING_SHARE * (performance.now() - startedAt);
      if (!isEnough || performance.now() - allAt > LIST_ALL_MS) {
        this.set({ computers: await this.#list({}), isWhole: true });
        allAt = performance.now();
      }
      await delay(Math.min(POLL_MS, Math.max(LIST_REST_MS, restMs)), signal);
      await this.until((state) => state.changes !== changes, AbortSignal.timeout(POLL_MS)).catch(() => {});
      // A hidden tab's title still has to show who asks for help.
      if (document.hidden) await this.#untilNeeded(signal);
    }
  }

  async #untilNeeded(signal: AbortSignal): Promise<void> {
    const over = new AbortController();
    const stop = onAbort(signal, () => over.abort());
    await Promise.race([whileHidden(over.signal), this.until(() => this.#hasHelpChanged, over.signal)]).finally(() =>
      over.abort(),
    );
    stop();
  }

  /** Resolves to false if more Users have changed than one call can name. */
  async #listAwake(): Promise<boolean> {
    this.#hasHelpChanged = false;
    const stirred = [...this.#stirred.keys()];
    for (const [userId, at] of this.#stirred) if (Date.now() - at > STIRRED.forMs) this.#stirred.delete(userId);
    const wereAwake = this.state.computers?.filter(isAwake).map(({ userId }) => userId) ?? [];
    const userIds = new Set([...stirred, ...wereAwake]);
    if (userIds.size > STIRRED.usersMax) return false;
    const fresh = await this.#list({ awake: true, userIds: [...userIds] });
    const freshIds = new Set(fresh.map(({ computerId }) => computerId));
    const others = this.state.computers?.filter(
      ({ userId, computerId }) => !userIds.has(userId) && !freshIds.has(computerId),
    );
    this.set({ computers: [...(others ?? []), ...fresh] });
    return true;
  }

  #list(wish: Params<'computer.list'>): Promise<ComputerOverview[]> {
    return allComputers((page) => this.line.call('computer.list', { ...wish, ...page }));
  }

  async #followHealth(signal: AbortSignal): Promise<never> {
    for (; ; await delay(POLL_MS, signal).then(() => whileHidden(signal)))
      this.set({ status: await this.line.call('daemon.status') });
  }
}
