/** Who may hold a desktop, as pure functions. */
import { ComputerError } from '../protocol/errors.js';
import type { Lease } from '../protocol/methods/control.js';

/** What an owner asks for. A lease without `botId` covers all of the User's Bots. */
export type LeaseParams = Omit<Lease, 'id' | 'expiresAt'>;

/** With no `botId`, whether it covers any Bot. */
export function covers(lease: Pick<Lease, 'botId'>, botId: string | undefined): boolean {
  return lease.botId === undefined || botId === undefined || lease.botId === botId;
}

export type Decision = { refusedBy: Lease } | { held: Lease } | { displaces: Lease[] };

/** A human displaces an agent, and a human whose lease the wish `resumes`. An owner is never in its own way. */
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
