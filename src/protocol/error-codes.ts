/** Every error code, with its HTTP status, whether a plain retry can help, and its meaning. */
export const errorCodes = {
  'invalid-request': { status: 400, retryable: false, meaning: 'A parameter is wrong. The message names it.' },
  unauthorized: { status: 401, retryable: false, meaning: 'The token is missing or not valid.' },
  forbidden: { status: 403, retryable: false, meaning: 'The token, `Host` or `Origin` may not make this call.' },
  'not-found': { status: 404, retryable: false, meaning: 'The method, or the thing that it names, does not exist.' },
  'not-assigned': { status: 409, retryable: false, meaning: 'The User has no assignment, and gets none by default.' },
  'stale-assignment': {
    status: 409,
    retryable: false,
    meaning: 'The User was assigned again since the handle opened.',
  },
  'revision-invalidated': {
    status: 409,
    retryable: false,
    meaning: 'What the call depended on has changed. `reason` says what.',
  },
  'target-mismatch': { status: 409, retryable: false, meaning: 'Another application than `app` has the focus.' },
  conflict: { status: 409, retryable: false, meaning: 'The call disagrees with the current state.' },
  'human-control-active': { status: 423, retryable: true, meaning: 'A human holds the desktop.' },
  'limit-exceeded': { status: 429, retryable: false, meaning: 'A stated limit was reached.' },
  aborted: { status: 499, retryable: false, meaning: 'The call was cancelled.' },
  'outcome-unknown': { status: 500, retryable: false, meaning: 'The call may or may not have taken effect.' },
  'capability-unavailable': { status: 501, retryable: false, meaning: 'This Computer or daemon cannot do that.' },
  'provider-failure': { status: 502, retryable: false, meaning: 'The engine, the guest or the store failed.' },
  'provider-unavailable': { status: 503, retryable: true, meaning: 'The daemon, engine or image cannot be reached.' },
  updating: { status: 503, retryable: true, meaning: 'The Computer is being replaced.' },
  timeout: { status: 504, retryable: false, meaning: 'The deadline passed. The message names the step.' },
} as const;

export type ErrorCode = keyof typeof errorCodes;
