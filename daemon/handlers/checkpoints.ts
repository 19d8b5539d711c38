import { describeCheckpoint } from '../../src/checkpoints/checkpoints.js';
import { requireAssignment } from '../../src/computers/record.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function checkpointHandlers({
  checkpoints,
  rebuilds,
}: Pick<Services, 'checkpoints' | 'rebuilds'>): HandlersFor<'checkpoint'> {
  return {
    async 'checkpoint.create'({ computer, operation: { signal } }, { label }) {
      requireAssignment(computer);
      return describeCheckpoint(await checkpoints.create(computer, { reason: 'requested', label, signal }));
    },
    'checkpoint.list': async ({ computer }, { limit }) => ({
      checkpoints: await checkpoints.list(computer.record, limit),
    }),
    'checkpoint.restore': ({ computer, precondition }, params) => rebuilds.restore(computer, params, precondition),
    async 'checkpoint.delete'({ computer }, { checkpointId }) {
      await checkpoints.delete(computer.record, checkpointId);
      return {};
    },
  };
}
