import { describeCheckpoint } from '../../src/checkpoints/checkpoints.js';
import { requireAssignment } from '../../src/computers/record.js';
import type { HandlersFor } from './types.js';

export const runHandlers = {
  'run.start': (call, params) => call.runs.start(call.computer, call, params, call.principal.id),
  'run.finish': ({ runs, computer }, params) => runs.finish(computer, params),
  'run.receipt': ({ runs, computer }, { runId }) => runs.receipt(computer, runId),
  'run.list': ({ runs, computer }, filter) => ({ runs: runs.list(computer, filter) }),
  'run.prune': async ({ runs, computer }, { runId }) => ({ run: await runs.prune(computer, runId) }),

  async 'checkpoint.create'({ checkpoints, computer, operation: { signal } }, { label }) {
    requireAssignment(computer);
    return describeCheckpoint(await checkpoints.create(computer, { reason: 'requested', label, signal }));
  },
  'checkpoint.list': async ({ checkpoints, computer }, { limit }) => ({
    checkpoints: await checkpoints.list(computer.record, limit),
  }),
  'checkpoint.restore': ({ rebuilds, computer, precondition }, params) =>
    rebuilds.restore(computer, params, precondition),
  async 'checkpoint.delete'({ checkpoints, computer }, { checkpointId }) {
    await checkpoints.delete(computer.record, checkpointId);
    return {};
  },

  'fork.start'(call, params) {
    requireAssignment(call.computer);
    return call.forks.start(call, params);
  },
  'fork.list': ({ forks, computer }, { limit }) => forks.list(computer, limit),
  'fork.key': ({ forks }) => ({ publicKey: forks.publicKey }),
  'fork.challenge': ({ forks, computer }) => forks.challengesOf(computer).issue(),
  'fork.check': (call, params) => call.forks.check(call, params),
  'fork.diff': ({ forks, computer }, { forkId }) => forks.diff(computer, forkId),
  'fork.review': (call, params) => call.forks.review(call, params),
  'fork.compare': ({ forks, computer }, params) => forks.compare(computer, params),
  'fork.keep': (call, { forkId }) => call.forks.keep(call, forkId),
  async 'fork.discard'({ forks, computer }) {
    await forks.discard(computer);
    return {};
  },
} satisfies HandlersFor<'run' | 'checkpoint' | 'fork'>;
