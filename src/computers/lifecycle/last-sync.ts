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

/**
 * Ends a retired backend's processes, stores its files, and closes its link. Resolves to what went wrong, if anything.
 */
export async function syncLast(
  backend: Backend | undefined,
  hooks: Hooks,
  lastSync: LastSync,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  if (!backend) return 'its guest could not be reached';
  try {
    if (lastSync === 'none') return 'no sync was wanted';
    await within(QUIESCE_MS_MAX, backend.link.call('quiesce', {}), () => {
      throw new Error('the guest did not end its processes');
    });
    const sync = abortable(hooks.sync(backend, { last: true }), signal);
    return await (lastSync === 'hurried' ? within(HURRIED_SYNC_MS_MAX, sync, () => 'the sync ran out of time') : sync);
  } catch (error) {
    return messageOf(error);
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
