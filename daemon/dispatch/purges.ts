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
import type { UserStores } from '../../src/workspace/stored/user-stores.js';

/** How often the daemon asks the store for other daemons' purges, and how long a call waits for that. */
const FOLLOW_MS = 5 * SECOND_MS;

/** All that holds something of a User. */
interface Holders {
  audit: AuditLog;
  computers: Computers;
  effects: Effects;
  events: EventLog;
  forks: Forks;
  ownership: Ownership;
  state: State;
  store: ObjectStore;
  tokens: Tokens;
  users: UserStores;
  eraseFromOldCopies(userId: string): void;
  log: Logger;
}

/** The call that has brought a purge about. The purge aborts every call but this one, and spares its token. */
interface Cause {
  principal?: Principal;
  operation?: Operation;
}

/** Deletes Users. Nothing else is done for a User meanwhile, or it could leave something behind. */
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

  /** Present while the User is being purged. It resolves when that has ended, well or not. */
  waitFor(userId: string | undefined, signal?: AbortSignal): Promise<void> | undefined {
    if (userId === undefined || !this.#underWay.has(userId)) return undefined;
    return this.#ended.until(() => !this.#underWay.has(userId), signal);
  }

  /** Has a purge of the User abort the call. Returns a function to call when that has ended. */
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
      // A User's own token still gets its answer.
      if (cause.principal.userId === userId) tokens.revokeSoon(cause.principal.id);
    });
  }

  /** Deletes what this daemon has of a User whom another has purged. Resolves to whether it had to. */
  async catchUp(computer: Computer, cause: Cause = {}): Promise<boolean> {
    const { computers } = this.#holders;
    const { id, userId } = computer.record;
    if (!(await computers.isPurgedElsewhere(computer))) return false;
    if (this.#underWay.has(userId)) await this.waitFor(userId);
    else if (computers.byId(id) === computer) await this.#alone(userId, cause, () => this.#dropCopy(computer, cause));
    return true;
  }

  /** Carries out here the purges that other daemons have made. It never rejects, and what fails is tried again. */
  follow(): Promise<void> {
    const following = this.#following.run(async () => {
      // A store that is away shows in health.
      await this.#log.read().catch(() => {});
      for (const userId of this.#log.due())
        await this.#carryOut(userId).catch((err: unknown) =>
          this.#holders.log.warn({ err }, 'purged copy not deleted'),
        );
    });
    return within(FOLLOW_MS, following, () => {});
  }

  /** Runs until `signal` aborts, and the look under way has ended. */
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
    const { effects, events, audit, users, ownership, computers, eraseFromOldCopies } = this.#holders;
    const { userId } = computer.record;
    await effects.forget(userId, operation);
    eraseFromOldCopies(userId);
    for (const holder of [events, audit, users, ownership]) holder.forget(userId);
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
