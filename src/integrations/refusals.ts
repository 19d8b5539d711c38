import { ComputerError, type ErrorCode } from '../protocol/errors.js';
import { UNREAD } from './last-seen.js';

const LOOK = 'Take a new screenshot, and decide again from what it shows.';
const READ = 'Decide again from what it shows.';
const WAIT = 'Wait a few seconds, and try again.';
const GIVE_UP = 'Trying again will not help. Tell the user.';

/** What a model should do next. An error's own hint is for a programmer, and may name what a model cannot call. */
const NEXT_STEPS: Record<ErrorCode, string> = {
  'invalid-request': 'Correct the call, and send it again.',
  unauthorized: GIVE_UP,
  forbidden: 'You may not do this. Find another way, or tell the user.',
  'not-found': 'Check what is there, and correct the call.',
  'not-assigned': GIVE_UP,
  'stale-assignment': GIVE_UP,
  'revision-invalidated': `What you saw is out of date. ${LOOK}`,
  'target-mismatch': 'Take a screenshot, and click the window that you mean first.',
  conflict: 'Check the present state before you try again.',
  'human-control-active': `Leave the desktop to them, and wait until they hand it back. ${LOOK}`,
  'limit-exceeded': 'Ask for less, or free what you no longer need.',
  aborted: 'Check how much of it was done before you repeat it.',
  'outcome-unknown': 'Check whether it took effect before you repeat it.',
  'capability-unavailable': 'Find another way, or tell the user.',
  'provider-failure': 'Check whether it took effect. If this happens again, tell the user.',
  'provider-unavailable': GIVE_UP,
  updating: WAIT,
  timeout: 'Check how much of it was done before you repeat it.',
};

const BY_REASON: Record<string, string> = {
  desktops: 'Commands and files still work. If you need the screen or the browser, tell the user.',
  snapshot_stale: 'Take a new snapshot, and use its refs.',
  no_accessibility_tree: 'Use screenshots for this window.',
};

/** The hints of these errors are about the page, file or run in question, so they help a model too. */
const HINTED: ErrorCode[] = ['invalid-request', 'not-found', 'conflict', 'timeout', 'provider-failure'];

/**
 * Whether the fence refused the call, because someone else holds the desktop or it has changed since the model saw it.
 */
export function isFenced(error: unknown): error is ComputerError {
  return error instanceof ComputerError && (error.code === 'revision-invalidated' || error.reason === 'lease_held');
}

/** Whether the action was refused because the model sent it in the same turn as a look that shows a change. */
export function isUnread(error: unknown): boolean {
  return isFenced(error) && error.message.endsWith(UNREAD);
}

/** Formats an error for a model: the cause, and then what to do. */
export function refusalText(thrown: unknown, advice?: string): string {
  const error = ComputerError.from(thrown);
  const { code, reason, message, hint, retryable } = error;
  const isHeld = reason === 'lease_held';
  const usual = retryable && !isFenced(error) ? WAIT : NEXT_STEPS[isHeld ? 'human-control-active' : code];
  const next = advice ?? BY_REASON[reason ?? ''] ?? usual;
  const hints = hint && !isHeld && HINTED.includes(code) ? [hint] : [];
  const cause = `${code}${reason ? ` (${reason})` : ''}: ${message}`;
  return [cause, ...hints, isUnread(error) ? READ : next].join('\n');
}
