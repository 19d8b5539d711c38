import type { Principal } from '../src/access/tokens.js';
import { type Computer, requireAssignment } from '../src/computers/computer.js';
import type { Precondition } from '../src/computers/transitions.js';
import type { Operation } from '../src/fence/operation.js';
import { Condition } from '../src/protocol/async.js';
import { ComputerError } from '../src/protocol/errors.js';
import { userPrefix } from '../src/stores/format.js';
import type { Services } from './handlers/types.js';

type PurgeCall = Services & {
  computer: Computer;
  principal: Principal;
  operation: Operation;
  precondition: Precondition;
};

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
    const { computer, computers, principal, operation, tokens, store, state, ownership } = call;
    const { userId } = computer.record;
    await requireUser(call);
    call.precondition();
    this.#underWay.add(userId);
    try {
      for (const other of this.#operations.get(userId) ?? []) if (other !== operation) other.abort(purged());
      tokens.revokeAll(userId, { but: principal.id });
      await call.forks.discardAll(computer);
      await computers.purge(computer, force);
      await call.effects.forget(userId, operation);
      call.events.forget(userId);
      call.audit.forget(userId);
      ownership.forget(userId);
      computers.forget(computer);
      await store.scrub(userPrefix(userId));
      // A User's own token still gets its answer.
      if (principal.userId === userId) tokens.revokeSoon(principal.id);
      state.emptyLog();
    } finally {
      this.#underWay.delete(userId);
      this.#ended.notify();
    }
  }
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
