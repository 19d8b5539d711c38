import type { Logger } from 'pino';
import type { AuditLog } from '../../src/access/audit-log.js';
import type { Principal, Tokens } from '../../src/access/tokens.js';
import { Condition, delay, Mutex, within } from '../../src/base/async.js';
import { SECOND_MS } from '../../src/base/units.js';
import type { Computer } from '../../src/computers/computer.js';
import type { Computers } from '../../src/computers/fleet/computers.js';
import type { Precondition } from '../../src/computers/lifecycle/command-queue.js';
import { purgedError, requireAssignment } from '../../src/computers/record.js';
import type { EventLog } from '../../src/events/event-log.js';
import type { Effects } from '../../src/fence/effects.js';
import type { Operation } from '../../src/fence/operation.js';
import type { Forks } from '../../src/forks/forks.js';
import type { State } from '../../src/state/state.js';
import { userPrefix } from '../../src/stores/format.js';
import type { ObjectStore } from '../../src/stores/object-store.js';
import type { Ownership } from '../../src/stores/ownership.js';
import { PurgeLog } from '../../src/stores/purge-log.js';
import type { Timeline } from '../../src/timeline/timeline.js';
import type { Usage } from '../../src/usage/usage.js';
import type { Webhooks } from '../../src/webhooks/webhooks.js';
import type { UserStores } from '../../src/workspace/stored/user-stores.js';

/** How often the daemon asks the store for other daemons' purges, and how long a call waits for that. */
const FOLLOW_MS = 5 * SECOND_MS;

/** Every service that holds data about a User. */
interface Holders {
  audit: AuditLog;
  computers: Computers;
  effects: Effects;
  events: EventLog;
  forks: Forks;
  ownership: Ownership;
  state: State;
  store: ObjectStore;
  timeline: Timeline;
  tokens: Tokens;
  usage: Usage;
  users: UserStores;
  webhooks: Webhooks;
  eraseFromOldCopies(userId: string): void;
  log: Logger;
}

/** The call that led to a purge. The purge aborts the User's other calls, and revokes the User's other tokens. */
interface Cause {
  principal?: Principal;
  operation?: Operation;
}

/** Deletes Users. No other work runs for a User during the purge, since that work could leave data behind. */
export class Purges {
  readonly #holders: Holders;
  readonly #log: PurgeLog;
  /** The calls in flight, by User. */
  readonly #operations = new Map<string, Set<Operation>>();
  readonly #underWay = new Set<string>();
  readonly #ended = new Condition();
  readonly #following = new Mutex();

  constructor(holders: Holders) {
    const { store, state, tokens, ownership, computers } = holders;
    this.#holders = holders;
    this.#log = new PurgeLog(store, state, {
      knownUsers: () => [
        ...computers.userIds(),
        ...ownership.ownedUsers(),
        ...tokens.grants().flatMap(({ userId }) => userId ?? []),
      ],
      onPurged: (userId) => tokens.revokeAll(userId),
    });
  }

  /** If the User is being purged, returns a promise that resolves when the purge has succeeded or failed. */
  waitFor(userId: string | undefined, signal?: AbortSignal): Promise<void> | undefined {
    if (userId === undefined || !this.#underWay.has(userId)) return undefined;
    return this.#ended.until(() => !this.#underWay.has(userId), signal);
  }

  /** Registers a call, so that a purge of the User aborts it. Returns a function to call when the call has ended. */
  track(userId: string, operation: Operation): () => void {
    if (this.#underWay.has(userId)) operation.abort(purgedError());
    const operations = this.#operations.get(userId) ?? new Set();
    this.#operations.set(userId, operations.add(operation));
    return () => operations.delete(operation) && operations.size === 0 && this.#operations.delete(userId);
  }

  /** A purge that fails or is cut short can be made again. */
  async purge(named: Computer, force: boolean, cause: Required<Cause> & { precondition: Precondition }): Promise<void> {
    const { computers, forks, ownership, tokens, store } = this.#holders;
    const { userId } = named.record;
    await this.#requireUser(named);
    cause.precondition();
    await this.#alone(userId, cause, async () => {
      if (await computers.isPurgedElsewhere(named)) await this.#dropCopy(named, cause);
      await ownership.of(userId).requireFree();
      const computer = await computers.of(userId);
      await forks.discardAll(computer);
      await computers.purge(computer, force);
      await this.#log.append(userId);
      await this.#forget(computer, cause);
      await store.scrub(userPrefix(userId));
      // If the caller's token belongs to the purged User, it is revoked a little later, so that it still gets the
      // answer.
      if (cause.principal.userId === userId) tokens.revokeSoon(cause.principal.id);
    });
  }

  /** If another daemon has purged the User, deletes this daemon's copy of the User's data and resolves to true. */
  async catchUp(computer: Computer, cause: Cause = {}): Promise<boolean> {
    const { computers } = this.#holders;
    const { id, userId } = computer.record;
    if (!(await computers.isPurgedElsewhere(computer))) return false;
    if (this.#underWay.has(userId)) await this.waitFor(userId);
    else if (computers.byId(id) === computer) await this.#alone(userId, cause, () => this.#dropCopy(computer, cause));
    return true;
  }

  /** Applies other daemons' purges to this daemon's data. Never rejects: the next call retries whatever failed. */
  follow(): Promise<void> {
    const following = this.#following.run(async () => {
      // An unreachable store is reported by the health probes.
      await this.#log.read().catch(() => {});
      for (const userId of this.#log.due())
        await this.#carryOut(userId).catch((err: unknown) =>
          this.#holders.log.warn({ err }, 'purged copy not deleted'),
        );
    });
    return within(FOLLOW_MS, following, () => {});
  }

  /** Polls for purges until `signal` aborts, and then waits for the poll in progress. */
  async keepFollowing(signal: AbortSignal): Promise<void> {
    for (;;) {
      await delay(FOLLOW_MS, signal).catch(() => {});
      if (signal.aborted) return this.#following.run(async () => {});
      if (!this.#following.isBusy) await this.follow();
    }
  }

  async #carryOut(userId: string): Promise<void> {
    const { computers, ownership } = this.#holders;
    const computer = await computers.of(userId);
    // A User who has come back to this daemon since the purge keeps what is here.
    const isLeftOver = async () => computers.ofUser(userId).length === 0 && !(await ownership.of(userId).isOurs());
    if (!(await this.catchUp(computer)) && (await isLeftOver())) await this.#forget(computer, {});
    this.#log.markDone(userId);
    this.#holders.state.emptyLog();
  }

  async #alone(userId: string, { operation, principal }: Cause, work: () => Promise<void>): Promise<void> {
    this.#underWay.add(userId);
    try {
      for (const other of this.#operations.get(userId) ?? []) if (other !== operation) other.abort(purgedError());
      this.#holders.tokens.revokeAll(userId, { but: principal?.id });
      await work();
      this.#holders.state.emptyLog();
    } finally {
      this.#underWay.delete(userId);
      this.#ended.notify();
    }
  }

  async #dropCopy(computer: Computer, cause: Cause): Promise<void> {
    await this.#holders.computers.dropAll(computer);
    await this.#forget(computer, cause);
  }

  async #forget(computer: Computer, { operation }: Cause): Promise<void> {
    const { effects, events, audit, timeline, usage, users, webhooks, ownership, computers, eraseFromOldCopies } =
      this.#holders;
    const { userId } = computer.record;
    await effects.forget(userId, operation);
    eraseFromOldCopies(userId);
    for (const holder of [events, audit, timeline, usage, users, webhooks, ownership]) holder.forget(userId);
    computers.forget(computer);
  }

  /** A User can have tokens or stored files without ever having had a Computer. */
  async #requireUser(computer: Computer): Promise<void> {
    const { users, tokens } = this.#holders;
    const { userId, assignment, purged } = computer.record;
    if (assignment || purged || tokens.grants().some((grant) => grant.userId === userId)) return;
    const { registry } = users.of(userId);
    await registry.refresh();
    if (registry.roots.size === 0) requireAssignment(computer);
  }
}
