import { abortable, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError, messageOf } from '../../protocol/errors.js';
import { invalidated } from '../../protocol/revision.js';
import type { Hooks } from '../context.js';
import type { Backend } from '../link/backend.js';
import type { LastSync } from './status.js';

const QUIESCE_MS_MAX = 25 * SECOND_MS;

/** A stop that need not store everything gives its sync this long. */
const HURRIED_SYNC_MS_MAX = 30 * SECOND_MS;

/** Calls wait during a stop, so its checkpoint is given up after this long. */
const CHECKPOINT_MS_MAX = 30 * SECOND_MS;

interface Stored {
  /** Why some durable files were not stored. */
  failure?: string;
  checkpointId?: string;
}

/**
 * Ends a retired backend's processes, stores its files, and closes its link. A checkpoint that fails is only missing
 * from the answer, since its files stay on the volumes.
 */
export async function syncLast(
  backend: Backend | undefined,
  hooks: Hooks,
  { lastSync, withCheckpoint, forced }: { lastSync: LastSync; withCheckpoint: boolean; forced?: AbortSignal },
): Promise<Stored> {
  if (!backend) return { failure: 'its guest could not be reached' };
  const stored: Stored = { failure: 'the sync ran out of time' };
  const store = async () => {
    stored.failure = await hooks.sync(backend, { last: true });
    if (!withCheckpoint) return;
    const checkpointing = hooks.checkpoint(backend, { isLive: false }).catch(() => undefined);
    stored.checkpointId = await within(CHECKPOINT_MS_MAX, checkpointing, () => undefined);
  };
  try {
    if (lastSync === 'none') return { failure: 'no sync was wanted' };
    await within(QUIESCE_MS_MAX, backend.link.call('quiesce', {}), () => {
      throw new Error('the guest did not end its processes');
    });
    const storing = abortable(store(), forced);
    await (lastSync === 'hurried' ? within(HURRIED_SYNC_MS_MAX, storing, () => {}) : storing);
    return stored;
  } catch (error) {
    return { failure: stored.failure && messageOf(error) };
  } finally {
    backend.link.close(invalidated('backendGeneration'));
  }
}

export function unstored(failure: string): ComputerError {
  return new ComputerError('provider-failure', `Some durable files could not be stored: ${failure}`, {
    reason: 'sync_failed',
    hint: "They are safe on the Computer's volumes. Mend the cause and try again, or pass `force` to go on without them.",
  });
}

export function notCheckpointed(failure = 'The checkpoint was cut short.'): ComputerError {
  return new ComputerError('provider-failure', `The Computer's other files could not be stored. ${failure}`, {
    reason: 'checkpoint_failed',
    hint: "They are safe on the Computer's volumes. Mend the cause and try again, or pass `force` to go on without them.",
  });
}
