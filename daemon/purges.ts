import type { Principal } from '../src/access/tokens.js';
import { type Computer, requireAssignment } from '../src/computers/computer.js';
import type { Precondition } from '../src/computers/transitions.js';
import type { Operation } from '../src/fence/operation.js';
import { Condition } from '../src/protocol/async.js';
import { ComputerError } from '../src/protocol/errors.js';
import { userPrefix } from '../src/stores/format.js';
import type { Services } from './handlers/types.js';

/** The call that has brought the purge about is spared. */
type Purging = Services & { computer: Computer; principal?: Principal; operation?: Operation };
type PurgeCall = Purging & { principal: Principal; precondition: Precondition };

/** Deletes Users. Nothing else is done for a User meanwhile, or it could leave something behind. */
export class Purges {
  /** The calls in flight, by User. */
  readonly #operations = new Map<string, Set<Operation>>();
  readonly #underWay = new Set<string>();
  readonly #ended = new Condition();

  /** Present while the User is being purged. It resolves when that has ended, well or not. */
  waitFor(userId: string | undefined, signal: AbortSignal): Promise<void> | undefined {
    if (userId === undefined || !this.#underWay.has(userId)) return undefined;
    return this.#ended.until(() => !this.#underWay.has(userId), signal);
  }

  /** Has a purge of the User abort the call. Returns a function to call when that has ended. */
  track(userId: string, operation: Operation): () => void {
    if (this.#underWay.has(userId)) operation.abort(purged());
    const operations = this.#operations.get(userId) ?? new Set();
    this.#operations.set(userId, operations.add(operation));
    return () => operations.delete(operation) && operations.size === 0 && this.#operations.delete(userId);
  }

  /** A purge that fails or is cut short can be made again. */
  async purge(call: PurgeCall, force: boolean): Promise<void> {
    const { computers, ownership, principal, tokens, store, state } = call;
    const { userId } = call.computer.record;
    await requireUser(call);
    call.precondition();
    await this.#alone(call, async () => {
      if (await computers.isPurgedElsewhere(call.computer)) await dropCopy(call);
      await ownership.of(userId).requireFree();
      const computer = await computers.of(userId);
      await call.forks.discardAll(computer);
      await computers.purge(computer, force);
      await forget({ ...call, computer });
      await store.scrub(userPrefix(userId));
      // A User's own token still gets its answer.
      if (principal.userId === userId) tokens.revokeSoon(principal.id);
      state.emptyLog();
    });
  }

  /** Deletes what this daemon has of a User whom another has purged. Resolves to whether it had to. */
  async catchUp(call: Purging): Promise<boolean> {
    const { computer, computers, state } = call;
    if (!(await computers.isPurgedElsewhere(computer))) return false;
    const { userId } = computer.record;
    if (this.#underWay.has(userId)) await this.#ended.until(() => !this.#underWay.has(userId));
    else if (computers.byId(computer.record.id) === computer) await this.#alone(call, () => dropCopy(call));
    state.emptyLog();
    return true;
  }

  async #alone({ computer, operation, principal, tokens }: Purging, work: () => Promise<void>): Promise<void> {
    const { userId } = computer.record;
    this.#underWay.add(userId);
    try {
      for (const other of this.#operations.get(userId) ?? []) if (other !== operation) other.abort(purged());
      tokens.revokeAll(userId, { but: principal?.id });
      await work();
    } finally {
      this.#underWay.delete(userId);
      this.#ended.notify();
    }
  }
}

async function dropCopy(call: Purging): Promise<void> {
  await call.computers.dropAll(call.computer);
  await forget(call);
}

async function forget({ computer, operation, ...services }: Purging): Promise<void> {
  const { userId } = computer.record;
  await services.effects.forget(userId, operation);
  for (const keeper of [services.events, services.audit, services.users, services.ownership]) keeper.forget(userId);
  services.computers.forget(computer);
}

/** A User can have tokens or stored files without ever having had a Computer. */
async function requireUser({ computer, users, tokens }: PurgeCall): Promise<void> {
  const { userId, assignment, purged } = computer.record;
  if (assignment || purged || tokens.grants().some((grant) => grant.userId === userId)) return;
  const { registry } = users.of(userId);
  await registry.refresh();
  if (registry.roots.size === 0) requireAssignment(computer);
}

function purged(): ComputerError {
  return new ComputerError('aborted', 'The User was purged.');
}
