/** Changes leases, and has the guest enforce each change. */

import { abortable, within } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import type { LeaseParams } from '../fence/lease-rules.js';
import type { Leases } from '../fence/leases.js';
import { ComputerError } from '../protocol/errors.js';
import type { Lease } from '../protocol/methods/control.js';
import type { Backend } from './link/backend.js';
import { controlOf } from './link/control.js';

/** A guest that takes longer to confirm a change may still be injecting input, so it is replaced. */
const CONFIRM_MS_MAX = 8 * SECOND_MS;

/** What a change of leases needs of a Computer. */
interface Leased {
  leases: Leases;
  lifecycle: {
    readonly backend: Backend | undefined;
    adopt(): Promise<Backend | undefined>;
    replace(backend: Backend): Promise<unknown>;
  };
}

/**
 * Resolves when no guest is acting under an older epoch. A guest that is bound later gets the leases before any work.
 */
export async function enforceLeases({ lifecycle, leases }: Leased): Promise<void> {
  const backend = await lifecycle.adopt();
  if (!backend) return;
  const confirming = backend.link.call('control.set', controlOf(leases)).then(
    () => true,
    () => false,
  );
  if (await within(CONFIRM_MS_MAX, confirming, () => false)) return;
  if (lifecycle.backend === backend) await lifecycle.replace(backend);
  else await lifecycle.adopt();
}

/** The lease's TTL counts from the answer to the caller, however long the guest takes to confirm. */
export async function acquireLease(
  computer: Leased,
  params: LeaseParams,
  { signal, resumes }: { signal: AbortSignal; resumes(lease: Lease): boolean },
): Promise<Lease> {
  const { leases } = computer;
  const { lease, isNew } = leases.acquire(params, resumes);
  const renew = () => leases.find(lease.id) && leases.renew(lease.id, params.ttlMs);
  const keepAlive = setInterval(renew, params.ttlMs / 3);
  try {
    await abortable(enforceLeases(computer), signal);
    const held = renew();
    if (held) return held;
    throw new ComputerError('conflict', 'The lease was ended before it took effect.');
  } catch (error) {
    // The caller never learns the lease's id, and so could not release it.
    if (isNew) void releaseLeases(computer, { leaseId: lease.id, force: true }).catch(() => {});
    throw error;
  } finally {
    clearInterval(keepAlive);
  }
}

/** Resolves to how many leases ended. */
export async function releaseLeases(
  computer: Leased,
  { leaseId, botId, force }: { leaseId?: string; botId?: string; force: boolean },
): Promise<number> {
  const { leases } = computer;
  const ended = leaseId === undefined ? leases.covering(botId) : leases.covering().filter(({ id }) => id === leaseId);
  leases.end(ended, force ? 'forced' : 'released');
  // The leases have ended even if this fails. An unreachable guest is told when it is adopted.
  await enforceLeases(computer).catch(() => {});
  return ended.length;
}
