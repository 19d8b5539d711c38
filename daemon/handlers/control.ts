import { acquireLease, releaseLeases } from '../../src/computers/takeover.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function controlHandlers({ links }: Pick<Services, 'links'>): HandlersFor<'control'> {
  return {
    'control.acquire': (
      { computer, operation, principal },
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
        { signal: operation.signal, resumes: (lease) => links.resumption(principal, lease) !== undefined },
      ),
    'control.renew': ({ computer }, { leaseId, ttlMs }) => computer.leases.renew(leaseId, ttlMs),
    'control.release': async ({ computer }, params) => ({ released: await releaseLeases(computer, params) }),
    async 'control.request'({ computer: { help }, operation: { signal } }, params) {
      const requestId = help.open(params, params.wait ? signal : undefined);
      return { requestId, outcome: params.wait ? await help.outcomeOf(params.botId, requestId, signal) : 'pending' };
    },
    'control.awaitRequest': async ({ computer, operation }, { botId, requestId, timeoutMs }) => ({
      outcome: await computer.help.outcomeOf(botId, requestId, operation.signal, timeoutMs),
    }),
    'control.withdrawRequest': ({ computer }, { botId, requestId }) => ({
      outcome: computer.help.withdraw(botId, requestId),
    }),
  };
}
