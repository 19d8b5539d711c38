import { acquireLease, releaseLeases } from '../../src/computers/takeover.js';
import type { HandlersFor } from './types.js';

export const controlHandlers = {
  'control.acquire': (
    { computer, operation, links, principal },
    { scope, botId, ownerId, holder, ttlMs, suspendProcesses },
  ) =>
    acquireLease(
      computer,
      {
        scope,
        botId: scope === 'bot' ? botId : undefined,
        viaBotId: scope === 'bot' ? undefined : botId,
        ownerId,
        holder,
        ttlMs,
        suspendProcesses,
      },
      { signal: operation.signal, resumes: (lease) => links.mayResume(principal, lease) },
    ),
  'control.renew': ({ computer }, { leaseId, ttlMs }) => computer.leases.renew(leaseId, ttlMs),
  'control.release': async ({ computer }, params) => ({ released: await releaseLeases(computer, params) }),
  'control.request': async ({ computer, operation }, params) => ({
    outcome: await computer.help.request(params, operation.signal),
  }),
} satisfies HandlersFor<'control'>;
