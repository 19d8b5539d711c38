/** Moving a Computer to new volumes. Until the switch, any failure leaves the old backend as it was. */
import { abortable, onAbort, within } from '../../base/async.js';
import { MINUTE_MS } from '../../base/units.js';
import { ComputerError, messageOf } from '../../protocol/errors.js';
import type { RebindReason } from '../../protocol/methods/computer.js';
import type { Recipe } from '../../protocol/recipe.js';
import { OWN_DIRECTORY } from '../../wire/guest.js';
import type { Context } from '../context.js';
import type { Backend } from '../link/backend.js';
import { whileFrozen } from '../link/freeze.js';
import type { Assignment } from '../records.js';
import type { Binding, Parts } from './binding.js';
import { drain, unstored } from './drain.js';
import type { Standby } from './volume-sets.js';

const HEALTH_MS_MAX = MINUTE_MS;

export interface Renewal {
  reason: RebindReason;
  /** In place of the assigned one, if the switch is made. */
  recipe?: Recipe;
  /** Makes it a move, under a new assignment. */
  providerId?: string;
  force?: boolean;
  /** Called while the old backend stands still, if there is one. */
  save?(old: Backend, signal: AbortSignal): Promise<void>;
  fill(standby: Standby): Promise<void>;
  /** Called in the same turn as the switch is recorded. */
  onCommit?(backendGeneration: number): void;
}

interface Scene {
  context: Context;
  parts: Parts;
  binding: Binding;
  assignment: Assignment;
  old?: Backend;
  /** Cuts the last sync short. */
  signal: AbortSignal;
  /** Fails the renewal, unless the switch has begun. */
  abandoned: AbortSignal;
}

export function renew(scene: Scene, plan: Renewal): Promise<Backend> {
  const { context, parts, assignment, old, abandoned } = scene;
  const build = () =>
    parts.volumeSets.withStandby(assignment, async (standby) => {
      const stop = onAbort(abandoned, () => standby.link.close(abandoned.reason));
      await plan
        .fill(standby)
        .then(() => requireHealthy(context, standby))
        .finally(stop);
      abandoned.throwIfAborted();
      return switchTo(standby, scene, plan);
    });
  if (!old) return build();
  return whileFrozen(old.link, async () => {
    const failure = await abortable(context.hooks.sync(old, { last: false }), abandoned);
    if (failure && !plan.force) throw unstored(failure);
    await plan.save?.(old, abandoned);
    abandoned.throwIfAborted();
    return build();
  });
}

/** A backend is of use if it can give a Bot a desktop. */
async function requireHealthy({ settings }: Context, { link, assignment }: Standby): Promise<void> {
  const size = assignment.recipe.display ?? settings.display;
  const attempt = async () =>
    link.call(
      'desktop.close',
      await link.call('desktop.open', { key: 'health', number: 0, size, directory: OWN_DIRECTORY }),
    );
  await within(HEALTH_MS_MAX, attempt(), () => Promise.reject(new Error('It took too long.'))).catch(
    (cause: unknown) => {
      throw new ComputerError('provider-failure', `The new backend cannot start a desktop. ${messageOf(cause)}`, {
        reason: 'unhealthy',
        cause,
      });
    },
  );
}

async function switchTo(
  standby: Standby,
  { context, parts, binding, assignment, old, signal }: Scene,
  plan: Renewal,
): Promise<Backend> {
  const { records, providers, hooks, log } = context;
  const { record, volumeSets } = parts;
  // Until the switch is on record here, the store keeps the old assignment: the spare would not outlive a crash.
  const backendGeneration = await records.reserve(record, record.assignment ?? assignment);
  binding.retire();
  const former = volumeSets.current;
  const failure = old ? await drain(old, hooks, 'hurried', signal) : former && 'its backend did not start';
  if (failure)
    log.warn(
      { computerId: record.id, volumeSetId: former?.id, failure },
      'old volumes kept, as they may hold unstored files',
    );
  // If this fails, the reconciler removes the container.
  if (former)
    await providers
      .get(former.providerId)
      .remove(former.id)
      .catch(() => {});
  const bound = binding.commit(standby, plan.reason, {
    assignment,
    backendGeneration,
    volumeSets: volumeSets.promoting(standby, failure ? 'left' : 'standby'),
  });
  plan.onCommit?.(backendGeneration);
  const { providerId, recipe } = plan;
  if (providerId)
    parts.announce({ type: 'computer.assigned', providerId, assignmentGeneration: assignment.generation });
  if (!providerId && !recipe) return bound;
  // If this fails, the next rebind tells the store.
  const told = records
    .restate(record, assignment)
    .catch((err: unknown) => log.warn({ err, computerId: record.id }, 'assignment not stored'));
  return bound.finally(() => told);
}
