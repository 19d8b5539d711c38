import { Fence } from '../fence/fence.js';
import { HelpDesk } from '../fence/help-desk.js';
import { Leases } from '../fence/leases.js';
import { ComputerError } from '../protocol/errors.js';
import type { ComputerDescription } from '../protocol/methods/computer.js';
import type { Revision } from '../protocol/revision.js';
import type { Parts } from './binding.js';
import type { Context } from './context.js';
import { Lifecycle } from './lifecycle.js';
import type { Assignment, ComputerRecord } from './records.js';
import { enforceLeases } from './takeover.js';
import { Tenants } from './tenants.js';

/** The collaborators that make up one Computer. */
export interface Computer extends Parts {
  lifecycle: Lifecycle;
  help: HelpDesk;
}

export function assembleComputer(context: Context, record: ComputerRecord): Computer {
  const { state, events } = context;
  const fence = new Fence();
  const announce = events.announcerFor(record.userId);
  const leases = new Leases({ state, computerId: record.id, fence, announce });
  const parts = { record, fence, leases, announce, tenants: new Tenants(state, record.id) };
  const lifecycle = new Lifecycle(context, parts);
  // Any other change is made by a call, which waits for the guest itself. One that is out of reach is told when it is adopted.
  leases.onChange(({ how }) => how === 'expired' && enforceLeases({ lifecycle, leases }).catch(() => {}));
  return { ...parts, lifecycle, help: new HelpDesk(leases, announce) };
}

/** The revision, as far as it is known without asking the Computer. */
export function knownRevision({ record, lifecycle, leases }: Computer, botId: string | undefined): Partial<Revision> {
  const { backendGeneration } = record;
  if (botId === undefined) return { backendGeneration };
  const desktop = lifecycle.backend?.desktops.running(botId);
  return {
    backendGeneration,
    controlEpoch: leases.epochOf(botId),
    displayId: desktop?.displayId,
    snapshotId: desktop?.seen.snapshotId,
  };
}

/** For calls that have no meaning for a User who never had a Computer. */
export function requireAssignment({ record }: Computer): Assignment {
  if (record.assignment) return record.assignment;
  throw new ComputerError('not-found', 'This User has no Computer.', {
    hint: '`computerd ls` or `computer.list` shows those who do.',
  });
}

export function describeComputer(computer: Computer): ComputerDescription {
  const { record, lifecycle, tenants, leases, help } = computer;
  const { recipe, ...assignment } = requireAssignment(computer);
  return {
    computerId: record.id,
    userId: record.userId,
    state: lifecycle.state,
    assignment,
    backendGeneration: record.backendGeneration,
    containerId: record.backend?.containerId,
    recipe,
    tenants: tenants.list().map(({ botId, directory, display }) => ({
      botId,
      directory,
      display,
      desktopRunning: lifecycle.backend?.desktops.running(botId) !== undefined,
    })),
    leases: leases.covering(),
    helpRequests: help.list(),
  };
}
