import { randomUUID } from 'node:crypto';
import { Condition, onAbort, within } from '../base/async.js';
import type { Announce } from '../events/event-log.js';
import { ComputerError } from '../protocol/errors.js';
import { desktopOf, type HelpEnd, type HelpRequest, type Lease } from '../protocol/methods/control.js';
import { History } from '../state/history.js';
import type { State } from '../state/state.js';
import type { Leases } from './leases.js';

const KIND = 'help';
const PENDING_MAX = 64;
const ENDED_KEPT_MAX = 100;

type Stored = HelpRequest & { status: HelpEnd | 'pending'; isEnded: boolean };

interface Pending {
  request: HelpRequest;
  timer: NodeJS.Timeout;
  /** It ends with the call that made it, and so is not stored until then. */
  isOfCall: boolean;
}

/** The Bots of one Computer that are waiting for a human. */
export class HelpRequests {
  readonly #leases: Leases;
  readonly #announce: Announce;
  readonly #stored: History<Stored>;
  readonly #pending = new Map<string, Pending>();
  readonly #changed = new Condition();

  constructor(state: State, computerId: string, leases: Leases, announce: Announce) {
    this.#leases = leases;
    this.#announce = announce;
    this.#stored = new History(state, computerId, KIND);
    for (const { status: _, isEnded: __, ...request } of this.#stored.recent(-1, { status: 'pending' }).reverse())
      this.#add(request, false);
    leases.onChange(({ ended, how }) => {
      const isLeft = (request: HelpRequest) =>
        ended.some((lease) => this.#isShown(request, lease)) && !this.#hasHelper(request);
      for (const { id } of this.list().filter(isLeft)) this.#end(id, how === 'released' ? 'handed-back' : 'expired');
    });
  }

  static computerIdsAsking(state: State): string[] {
    return History.lacking(state, KIND, 'isEnded').map(({ computerId }) => computerId);
  }

  list(): HelpRequest[] {
    return [...this.#pending.values()].map(({ request }) => request);
  }

  /** With `call`, the request is withdrawn when that aborts. Without, to ask the same again is to go on asking. */
  open({ botId, reason, timeoutMs }: { botId: string; reason: string; timeoutMs: number }, call?: AbortSignal): string {
    const same = [...this.#pending.values()].find(
      ({ request, isOfCall }) => !call && !isOfCall && request.botId === botId && request.reason === reason,
    );
    if (same) return same.request.id;
    if (this.#pending.size >= PENDING_MAX)
      throw new ComputerError('limit-exceeded', `This Computer already has ${PENDING_MAX} requests for help.`);
    const request = { id: randomUUID(), botId, reason, expiresAt: new Date(Date.now() + timeoutMs).toISOString() };
    if (!call) this.#stored.put(request.id, { ...request, status: 'pending', isEnded: false });
    this.#add(request, call !== undefined);
    this.#announce({ type: 'help.requested', request }, botId);
    onAbort(call, () => this.#end(request.id, 'withdrawn'));
    return request.id;
  }

  async outcomeOf(botId: string, id: string, signal: AbortSignal, waitMs?: number): Promise<Stored['status']> {
    this.#statusOf(botId, id);
    const ended = this.#changed.until(() => !this.#pending.has(id), signal);
    await (waitMs === undefined ? ended : within(waitMs, ended, () => {}));
    signal.throwIfAborted();
    return this.#statusOf(botId, id);
  }

  withdraw(botId: string, id: string): Stored['status'] {
    this.#statusOf(botId, id);
    this.#end(id, 'withdrawn');
    return this.#statusOf(botId, id);
  }

  withdrawAll(): void {
    for (const { id } of this.list()) this.#end(id, 'withdrawn');
  }

  /** The next daemon takes over the stored requests. */
  close(): void {
    for (const { timer } of this.#pending.values()) clearTimeout(timer);
  }

  #statusOf(botId: string, id: string): Stored['status'] {
    const pending = this.#pending.get(id)?.request;
    const known = pending ? { ...pending, status: 'pending' as const } : this.#stored.find(id);
    if (known?.botId !== botId) throw new ComputerError('not-found', 'This Bot has no such request for help.');
    return known.status;
  }

  #add(request: HelpRequest, isOfCall: boolean): void {
    const expire = () => this.#end(request.id, this.#hasHelper(request) ? 'expired' : 'unanswered');
    const timer = setTimeout(expire, Math.max(0, Date.parse(request.expiresAt) - Date.now())).unref();
    this.#pending.set(request.id, { request, timer, isOfCall });
  }

  #end(id: string, outcome: HelpEnd): void {
    const { request, timer } = this.#pending.get(id) ?? {};
    if (!request) return;
    clearTimeout(timer);
    this.#pending.delete(id);
    this.#changed.notify();
    try {
      this.#stored.put(id, { ...request, status: outcome, isEnded: true });
      this.#stored.trimAllBut('pending', ENDED_KEPT_MAX);
    } finally {
      this.#announce({ type: 'help.ended', request, outcome }, request.botId);
    }
  }

  #hasHelper(request: HelpRequest): boolean {
    return this.#leases.covering(request.botId).some((lease) => this.#isShown(request, lease));
  }

  /**
   * Whether the lease's holder is a person who has come for this request. That is so if they are at the Bot's desktop,
   * or if their lease names no desktop and no other Bot is asking.
   */
  #isShown({ botId }: HelpRequest, lease: Lease): boolean {
    if (lease.holder !== 'human') return false;
    const desktop = desktopOf(lease);
    return desktop === undefined ? this.list().every((other) => other.botId === botId) : desktop === botId;
  }
}
