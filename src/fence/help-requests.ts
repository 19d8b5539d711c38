import { randomUUID } from 'node:crypto';
import { abortable, within } from '../base/async.js';
import type { Announce } from '../events/event-log.js';
import { desktopOf, type HelpOutcome, type HelpRequest, type Lease } from '../protocol/methods/control.js';
import type { Leases } from './leases.js';

/** The Bots of one Computer that are waiting for a human. A request lasts as long as its call. */
export class HelpRequests {
  readonly #leases: Leases;
  readonly #announce: Announce;
  readonly #pending = new Set<HelpRequest>();

  constructor(leases: Leases, announce: Announce) {
    this.#leases = leases;
    this.#announce = announce;
  }

  list(): HelpRequest[] {
    return [...this.#pending];
  }

  async request(
    { botId, reason, timeoutMs }: { botId: string; reason: string; timeoutMs: number },
    signal: AbortSignal,
  ): Promise<HelpOutcome> {
    const request = { id: randomUUID(), botId, reason, expiresAt: new Date(Date.now() + timeoutMs).toISOString() };
    const isHelper = (lease: Lease) => this.#isShown(request, lease);
    const isHelperThere = () => this.#leases.covering(botId).some(isHelper);
    let stop = () => {};
    const left = new Promise<HelpOutcome>((resolve) => {
      stop = this.#leases.onChange(({ ended, how }) => {
        if (ended.some(isHelper) && !isHelperThere()) resolve(how === 'released' ? 'handed-back' : 'expired');
      });
    });

    let outcome: HelpOutcome | undefined;
    try {
      this.#pending.add(request);
      this.#announce({ type: 'help.requested', request }, botId);
      outcome = await within(timeoutMs, abortable(left, signal), () => (isHelperThere() ? 'expired' : 'unanswered'));
      return outcome;
    } finally {
      stop();
      this.#pending.delete(request);
      this.#announce({ type: 'help.ended', request, outcome: outcome ?? 'withdrawn' }, botId);
    }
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
