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
import type { Standby } from '../link/guests.js';
import { type Assignment, revised } from '../record.js';
import { syncLast, unstored } from './last-sync.js';
import type { Parts } from './parts.js';
import type { Shell } from './shell.js';
import type { Progress } from './status.js';
import type { Started } from './transition.js';

const HEALTH_MS_MAX = MINUTE_MS;

export interface Renewal {
  reason: RebindReason;
  /** Replaces the assigned recipe, if the switch is made. */
  recipe?: Recipe;
  /** Makes the renewal a move to this provider, under a new assignment generation. */
  providerId?: string;
  force?: boolean;
  /** Called while the old backend, if there is one, is frozen. */
  save?(old: Backend, signal: AbortSignal): Promise<void>;
  fill(standby: Standby): Promise<void>;
  /** Called in the same turn as the switch is recorded. */
  onCommit?(backendGeneration: number): void;
}

export interface RenewalStart {
  /** The assignment in force before the switch. */
  assignment: Assignment;
  old?: Backend;
  /** Fails the renewal, unless the switch has begun. */
  abandoned: AbortSignal;
  shownAs: Progress;
}

interface Scene extends RenewalStart {
  context: Context;
  parts: Parts;
  shell: Shell;
  /** Cuts the old backend's last sync short. */
  forced: AbortSignal;
}

export async function renew(scene: Scene, plan: Renewal): Promise<void> {
  const { context, shell, old, abandoned, shownAs } = scene;
  shell.apply({ type: 'renewal-began', shownAs });
  try {
    if (!old) return await buildAndSwitch(scene, plan);
    await whileFrozen(old.link, async () => {
      const failure = await abortable(context.hooks.sync(old, { last: false }), abandoned);
      if (failure && !plan.force) throw unstored(failure);
      await plan.save?.(old, abandoned);
      abandoned.throwIfAborted();
      await buildAndSwitch(scene, plan);
    });
  } finally {
    shell.apply({ type: 'renewal-ended' });
  }
}

function buildAndSwitch(scene: Scene, plan: Renewal): Promise<void> {
  const { context, parts, assignment: current, abandoned } = scene;
  const moved = plan.providerId !== undefined && { providerId: plan.providerId, generation: current.generation + 1 };
  const assignment = { ...current, ...moved, ...revised(current, plan.recipe ?? current.recipe) };
  return parts.volumeSets.withStandby(assignment, async (standby) => {
    const stop = onAbort(abandoned, () => standby.link.close(abandoned.reason));
    await plan
      .fill(standby)
      .then(() => requireHealthy(context, standby))
      .finally(stop);
    abandoned.throwIfAborted();
    await switchTo(standby, scene, plan);
  });
}

/** Checks that the standby can start a desktop. */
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

async function switchTo(standby: Standby, scene: Scene, plan: Renewal): Promise<void> {
  const { context, parts, shell } = scene;
  const { record, volumeSets } = parts;
  const { identity: guest, link, assignment } = standby;
  // A crash would discard the standby. So the store keeps the old assignment until the database has the switch.
  const backendGeneration = await context.records.reserve(record, scene.assignment);
  shell.apply({ type: 'standby-ready' });
  const isStored = await retireOld(scene, plan);
  const changes = {
    assignment,
    backendGeneration,
    volumeSets: volumeSets.promoting(standby, isStored ? 'standby' : 'left'),
    origin: { backendGeneration, checkpointId: volumeSets.find(standby.volumeSetId)?.checkpointId },
  };
  const binding = shell.send({ type: 'started', guest, link, reason: plan.reason, changes });
  const told = tellOfSwitch(scene, plan, changes);
  await binding.finally(() => told);
}

/**
 * Announces the switch and stores the new assignment. If this fails, the switch stands, and the next rebind stores it.
 */
async function tellOfSwitch(
  { context, parts: { record, announce } }: Scene,
  { providerId, onCommit }: Renewal,
  { assignment, backendGeneration }: Started['changes'],
): Promise<void> {
  try {
    onCommit?.(backendGeneration);
    if (providerId) announce({ type: 'computer.assigned', providerId, assignmentGeneration: assignment.generation });
    await context.records.restate(record, assignment);
  } catch (err) {
    context.log.warn({ err, computerId: record.id }, 'assignment not stored');
  }
}

/** Ends the old backend. Resolves to whether the store has all of its durable files, which it must unless forced. */
async function retireOld({ context, parts, old, forced }: Scene, { force }: Renewal): Promise<boolean> {
  const former = parts.volumeSets.current;
  if (!former) return true;
  const lastSync = force ? 'hurried' : 'required';
  const { failure } = await syncLast(old, context.hooks, { lastSync, withCheckpoint: false, forced });
  if (failure && !force) throw unstored(failure);
  if (failure)
    context.log.warn(
      { computerId: parts.record.id, volumeSetId: former.id, failure },
      'old volumes kept, as they may hold unstored files',
    );
  // If this fails, the reconciler removes the container.
  await context.providers
    .get(former.providerId)
    .remove(former.id)
    .catch(() => {});
  return !failure;
}
