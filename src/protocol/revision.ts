import { z } from 'zod';
import { ComputerError } from './errors.js';

export const revision = z.strictObject({
  backendGeneration: z.int().min(0).describe('Rises on every rebind.'),
  displayId: z.string().max(64).describe("Changes when the Bot's X server restarts."),
});
export type Revision = z.infer<typeof revision>;
export type RevisionField = keyof Revision;

export const expectation = revision.extend({ assignmentGeneration: z.int().min(0) }).partial();
export type Expectation = z.infer<typeof expectation>;

/** What each field's change is called. Where several changed, the first in this order is reported. */
export const changes = {
  backendGeneration: { reason: 'backend_replaced', message: 'The Computer was rebound.' },
  displayId: { reason: 'display_changed', message: "The Bot's display was restarted." },
} as const satisfies Record<RevisionField, { reason: string; message: string }>;

export function invalidated(field: RevisionField): ComputerError {
  const { reason, message } = changes[field];
  return new ComputerError('revision-invalidated', message, {
    reason,
    hint: 'Look at the screen again before you go on.',
  });
}
