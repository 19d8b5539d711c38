import { ComputerError } from '../protocol/errors.js';
import type { Lease } from '../protocol/methods/control.js';
import type { Scope } from '../protocol/scopes.js';
import type { Principal } from './tokens.js';

/** The parameters by which a call names a User or a Bot. */
export interface Named {
  userId?: string;
  botId?: string;
  forkId?: string;
  root?: { botId?: string };
  scope?: Lease['scope'];
}

export function requireScope(principal: Principal, scope: Scope): void {
  if (!principal.scopes.includes(scope)) throw new ComputerError('forbidden', `This token lacks the scope ${scope}.`);
}

export function authorise(principal: Principal, scope: Scope, named: Named): void {
  principal.ended.throwIfAborted();
  requireScope(principal, scope);
  authoriseNames(principal, named);
}

/** A User's token is refused for any call that does not name that User, so a new method is closed to it by default. */
export function authoriseNames(principal: Principal, { userId, botId, forkId, root }: Named): void {
  if (principal.userId !== undefined && userId !== principal.userId) {
    throw new ComputerError('forbidden', 'This token is only for calls whose `userId` is its own User.');
  }
  if (principal.botId !== undefined && [botId, root?.botId].some((id) => id !== undefined && id !== principal.botId)) {
    throw new ComputerError('forbidden', 'This token is for another Bot.');
  }
  if (principal.forkId !== undefined && (forkId ?? principal.forkId) !== principal.forkId) {
    throw new ComputerError('forbidden', 'This token is for another fork.');
  }
}

/** `lease` is the lease that the call names. A lease id is not secret, so the token decides who may use the lease. */
export function authoriseLease(principal: Principal, scope: Scope, named: Named, lease: Lease | undefined): void {
  if (lease?.holder === 'human') requireScope(principal, 'human');
  const reachesOthers = named.scope === 'desktop-gui' || (lease !== undefined && lease.botId !== principal.botId);
  if (scope === 'control' && principal.botId !== undefined && reachesOthers) {
    throw new ComputerError('forbidden', "A Bot's token can take, renew and release only leases on its own desktop.");
  }
}
