import { checkAssignment, checkRevision, Fence } from '../fence/fence.js';
import { ComputerError } from '../protocol/errors.js';
import type { ComputerDescription } from '../protocol/methods/computer.js';
import type { Expectation } from '../protocol/revision.js';
import type { Parts } from './binding.js';
import type { Context } from './context.js';
import { Lifecycle } from './lifecycle.js';
import type { Assignment, ComputerRecord } from './records.js';
import { Tenants } from './tenants.js';

/** The collaborators that make up one Computer. */
export interface Computer extends Parts {
  lifecycle: Lifecycle;
}

export function assembleComputer(context: Context, record: ComputerRecord): Computer {
  const parts = { record, fence: new Fence(), tenants: new Tenants(context.state, record.id) };
  return { ...parts, lifecycle: new Lifecycle(context, parts) };
}

/** Checks a caller's `expect` against what is known of the Computer without waking it. */
export function checkExpectation({ record, lifecycle }: Computer, botId?: string, expect?: Expectation): void {
  checkAssignment(expect, record.assignment?.generation);
  const desktop = botId === undefined ? undefined : lifecycle.backend?.desktops.running(botId);
  checkRevision(expect, { backendGeneration: record.backendGeneration, displayId: desktop?.displayId });
}

/** For calls that have no meaning for a User who never had a Computer. */
export function requireAssignment({ record }: Computer): Assignment {
  if (record.assignment) return record.assignment;
  throw new ComputerError('not-found', 'This User has no Computer.', { hint: '`computer.list` shows those who do.' });
}

export function describeComputer(computer: Computer): ComputerDescription {
  const { record, lifecycle, tenants } = computer;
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
  };
}
