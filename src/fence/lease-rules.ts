/** Who may hold a desktop, as pure functions. */
import { ComputerError } from '../protocol/errors.js';
import type { Lease } from '../protocol/methods/control.js';

/** What an owner asks for. A lease without `botId` covers all of the User's Bots. */
export type LeaseParams = Omit<Lease, 'id' | 'expiresAt'>;

/** Whether the lease covers the Bot. With no `botId`, whether it covers any Bot. */
export function covers(lease: Pick<Lease, 'botId'>, botId: string | undefined): boolean {
  return lease.botId === undefined || botId === undefined || lease.botId === botId;
}

export type Decision = { refusedBy: Lease } | { held: Lease } | { displaces: Lease[] };

/**
 * Decides a request for a lease. A human displaces agents, and also displaces another human's lease if `resumes`
 * accepts that lease. An agent displaces nobody. An owner's own leases never conflict with the request.
 */
export function rule(leases: readonly Lease[], params: LeaseParams, resumes = (_: Lease) => false): Decision {
  const isOwn = ({ ownerId, holder }: Lease) => ownerId === params.ownerId && holder === params.holder;
  const held = leases.find((lease) => isOwn(lease) && lease.botId === params.botId);
  if (held) return { held };
  const rivals = leases.filter((lease) => !isOwn(lease) && covers(lease, params.botId));
  const refusedBy =
    rivals.find((rival) => rival.holder === 'human' && !resumes(rival)) ??
    (params.holder === 'agent' ? rivals[0] : undefined);
  return refusedBy ? { refusedBy } : { displaces: rivals };
}

export function heldBy({ holder, ownerId, expiresAt }: Lease): ComputerError {
  const [code, who] =
    holder === 'human' ? (['human-control-active', 'human'] as const) : (['conflict', 'agent'] as const);
  return new ComputerError(
    code,
    `The ${who} ${JSON.stringify(ownerId)} holds this desktop, at present until ${expiresAt}.`,
    {
      retryable: true,
      reason: 'lease_held',
      hint: 'Wait until the lease ends, and then look at the screen again.',
    },
  );
}
