import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function runHandlers({ runs, drain }: Pick<Services, 'runs' | 'drain'>): HandlersFor<'run'> {
  return {
    'run.start': (call, params) => runs.start(call.computer, call, params, call.principal.id),
    'run.finish': ({ computer, operation: { signal } }, params) =>
      runs.finish(computer, params, { mayWake: !drain.isOn, signal }),
    'run.diff': ({ computer, operation }, { runId }) => runs.diff(computer, runId, operation.signal),
    'run.receipt': ({ computer }, { runId }) => runs.receipt(computer, runId),
    'run.list': ({ computer }, filter) => ({ runs: runs.list(computer, filter) }),
    'run.prune': async ({ computer }, { runId }) => ({ run: await runs.prune(computer, runId) }),
  };
}
