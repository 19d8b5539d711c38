import * as z from 'zod';
import { changes } from './changes.js';
import { ComputerError } from './errors.js';

export const target = z.strictObject({
  app: z.string().max(256).optional().describe("The window's class."),
  pid: z.int().optional(),
  windowId: z.int().optional().describe('0 if no window has the focus.'),
});
export type Target = z.infer<typeof target>;

export const revision = z.strictObject({
  backendGeneration: z.int().min(0).describe('Rises on every rebind.'),
  controlEpoch: z.int().min(0).describe('Rises when a lease that covers the Bot begins or ends.'),
  displayId: z.string().max(64).describe("Changes when the Bot's X server restarts."),
  target: target.optional().describe('The top-level window with the focus. A dialog counts as its owner.'),
  snapshotId: z.string().max(64).optional().describe("The Bot's latest capture."),
});
export type Revision = z.infer<typeof revision>;
export type RevisionField = keyof Revision;

/** The fields that are watched for as long as a call runs. The others are checked once, before it starts. */
export const watchedFields = ['backendGeneration', 'controlEpoch', 'displayId'] as const;
export type WatchedField = (typeof watchedFields)[number];

export const expectation = revision.extend({ assignmentGeneration: z.int().min(0) }).partial();
export type Expectation = z.infer<typeof expectation>;

export function invalidated(field: RevisionField): ComputerError {
  const { reason, message } = changes[field];
  return new ComputerError('revision-invalidated', message, {
    reason,
    hint: 'Look at the screen again before you go on.',
  });
}
