/** What must hold before a Computer gets a container. */
import { ComputerError } from '../../protocol/errors.js';
import type { Context } from '../context.js';
import { atStart, isLocked, locked } from '../fleet/disk-rules.js';
import { diskLimitsOf, measureDisk } from '../link/guests.js';
import { type Assignment, generationOf } from '../record.js';
import type { Parts } from './parts.js';

/** Claims the User, and gives them the default assignment if they have none. */
export async function ensureAssignment(context: Context, parts: Parts): Promise<Assignment> {
  const { settings, records } = context;
  const { record } = parts;
  if (!record.assignment && !settings.autoAssign)
    throw new ComputerError('not-assigned', 'This User has no Computer assigned.', { hint: 'Call `computer.assign`.' });
  await records.claim(record);
  const automatic = { providerId: settings.defaultProviderId, recipe: {}, generation: generationOf(record) ?? 1 };
  return record.assignment ?? commitAssignment(context, parts, automatic);
}

export async function commitAssignment(
  { records }: Context,
  { record, announce }: Parts,
  params: Pick<Assignment, 'providerId' | 'generation' | 'recipe'>,
): Promise<Assignment> {
  const assignment = await records.assign(record, params);
  announce({ type: 'computer.assigned', providerId: params.providerId, assignmentGeneration: params.generation });
  return assignment;
}

/** Throws for a Computer that has been stopped too often for writing to a full disk, and is still full. */
export async function requireDiskRoom(
  { providers, settings, records }: Context,
  { record, volumeSets: { current } }: Parts,
  assignment: Assignment,
): Promise<void> {
  if (!record.overrun?.stops) return;
  const usage = current && (await measureDisk(providers, settings, assignment, current.id));
  // What the Computer wrote between the last measurement and its stop does not count against its next backend.
  const isJustStopped = record.lastLoss?.cause === 'disk-full' && record.status.name === 'lost';
  const limits = diskLimitsOf(settings, assignment);
  const overrun = usage && atStart(record.overrun, usage, limits, { isJustStopped });
  records.update(record, { overrun });
  if (usage && isLocked(overrun, usage, limits)) throw locked();
}
