import type { Logger } from 'pino';
import { onAbort } from '../base/async.js';
import { Slots } from '../base/slots.js';
import { SECOND_MS } from '../base/units.js';
import type { GuestLink } from '../computers/link/guest-link.js';
import type { StartedGuest } from '../computers/link/guests.js';
import { connectivityFor, isTooOpen, type NetworkTerms, tooOpen } from '../computers/network.js';
import type { ComputerRecord } from '../computers/record.js';
import type { ComputerSettings } from '../computers/settings.js';
import type { Announce, EventLog } from '../events/event-log.js';
import type { Connectivity } from '../providers/provider.js';
import { History } from '../state/history.js';
import type { State } from '../state/state.js';
import type { SecretKey } from '../stores/secret-key.js';
import { Account, type GatewayLimits } from './accounts.js';
import type { Dialer } from './dialer.js';
import { GuestGateway } from './guest-gateway.js';
import { NetworkLog } from './network-log.js';

/** A crash of the daemon loses at most this much of a log. */
const SAVE_MS = 10 * SECOND_MS;

interface Parts {
  dialer: Dialer;
  limits: GatewayLimits;
  settings: ComputerSettings;
  state: State;
  events: EventLog;
  key: SecretKey;
  countBytes(userId: string, bytes: number): void;
  log: Logger;
}

interface Connected {
  record: ComputerRecord;
  connectivity: Connectivity;
  terms: () => NetworkTerms;
  /** Absent for a guest that does not go through the gateway. */
  served?: { gateway: GuestGateway; account: Account };
}

/** The way out for every Computer that has only loopback. */
export class Gateway {
  readonly #parts: Parts;
  readonly #all: Slots;
  readonly #connected = new Map<GuestLink, Connected>();
  readonly #logs = new WeakMap<ComputerRecord, NetworkLog>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#all = new Slots(parts.limits.gatewayConnections);
  }

  /** Throws for a container with a network that its terms forbid, as after a crash in the middle of a change. */
  async connect(record: ComputerRecord, { link, identity }: StartedGuest, terms: Connected['terms']): Promise<void> {
    const connected: Connected = this.#connected.get(link) ?? { record, connectivity: identity.connectivity, terms };
    connected.terms = terms;
    if (this.#isTooOpen(connected)) throw tooOpen();
    this.#connected.set(link, connected);
    onAbort(link.ended, () => this.#connected.delete(link));
    if (connected.connectivity !== 'gateway') return;
    connected.served ??= await this.#serve(link, connected);
    await connected.served.gateway.follow();
  }

  /** Applies a change of the User's terms to the guests that have the gateway. Their connections are cut in this turn. */
  async follow(userId: string): Promise<void> {
    const tell = async ([link, { served }]: [GuestLink, Connected]) =>
      served?.gateway.follow().catch((error: unknown) => (link.ended.aborted ? undefined : Promise.reject(error)));
    await Promise.all(this.#ofUser(userId).map(tell));
  }

  /** Ends the User's standbys and runners that reach more than they now may. Their work fails, which removes them. */
  closeTooOpen(userId: string, spared: (GuestLink | undefined)[]): void {
    for (const [link, connected] of this.#ofUser(userId))
      if (this.#isTooOpen(connected) && !spared.includes(link)) link.close(tooOpen());
  }

  placeholderOf(userId: string, name: string): string {
    return `computerd_secret_${this.#parts.key.digest(JSON.stringify(['secret', userId, name])).slice(0, 32)}`;
  }

  logOf(record: ComputerRecord): NetworkLog {
    const { state, events } = this.#parts;
    const publish = events.announcerFor(record.userId, record.forkId);
    const announce: Announce = (event) => this.#write(() => publish(event));
    const log = this.#logs.get(record) ?? new NetworkLog(new History(state, record.id, 'network'), announce);
    this.#logs.set(record, log);
    return log;
  }

  /** Undefined if nothing was refused. */
  refusedSince(record: ComputerRecord, time: number): string[] | undefined {
    const refused = this.#logs.get(record)?.refusedSince(time);
    return refused?.length ? refused : undefined;
  }

  #ofUser(userId: string): [GuestLink, Connected][] {
    return [...this.#connected].filter(([, { record }]) => record.userId === userId);
  }

  #isTooOpen({ connectivity, terms }: Connected): boolean {
    return isTooOpen(connectivity, connectivityFor(terms(), this.#parts.settings));
  }

  async #serve(link: GuestLink, connected: Connected): Promise<NonNullable<Connected['served']>> {
    const { dialer, limits, key } = this.#parts;
    const { id: computerId, userId } = connected.record;
    // The library for certificates is large, and a daemon whose Computers are connected directly never needs it.
    const { Authority } = await import('./authority.js');
    const authority = await Authority.from(Buffer.from(key.digest(JSON.stringify(['authority', computerId])), 'hex'));
    const shared = this.#ofUser(userId).find(([, { served }]) => served)?.[1].served?.account;
    const account = shared ?? new Account(limits, this.#all);
    const log = this.logOf(connected.record);
    const save = () => this.#write(() => log.save());
    const saving = setInterval(save, SAVE_MS);
    onAbort(link.ended, () => {
      clearInterval(saving);
      save();
    });
    const placeholderOf = (name: string) => this.placeholderOf(userId, name);
    const countBytes = (bytes: number) => this.#parts.countBytes(userId, bytes);
    const scene = { countBytes, dialer, account, log, authority, placeholderOf, terms: () => connected.terms() };
    return { account, gateway: new GuestGateway(link, scene, this.#parts.log.child({ computerId })) };
  }

  /** No connection waits for the disk, or fails with it. */
  #write(work: () => void): void {
    try {
      this.#parts.state.unflushed(work);
    } catch (err) {
      this.#parts.log.warn({ err }, 'network log not written');
    }
  }
}
