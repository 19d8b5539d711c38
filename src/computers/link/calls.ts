/** What a handler gets of the Computer once its call has been admitted. */
import type { Operation } from '../../fence/operation.js';
import type { Expectation, Revision, Target } from '../../protocol/revision.js';
import type { CallName, CallParams, CallResult } from '../../wire/calls.js';
import type { FenceToken } from '../../wire/control.js';
import type { Backend } from './backend.js';
import type { Desktop } from './desktops.js';

/** A call that has been admitted to a desktop. */
export interface DesktopCall {
  operation: Operation;
  backend: Backend;
  desktop: Desktop;
  revision: Revision;
  expect?: Expectation;
  /** For the guest's own check. */
  fenceToken: FenceToken;
  /** What a human does is not the Bot's doing: it neither meets nor moves the Bot's target. */
  byHuman: boolean;
  callerId?: string;
}

/** One call to the guest about this desktop's display, which ends with the operation. */
export function askDesktop<Name extends CallName>(
  { desktop, operation }: Pick<DesktopCall, 'desktop' | 'operation'>,
  name: Name,
  params: Omit<CallParams<Name>, 'displayId'>,
): Promise<CallResult<Name>> {
  const all = { ...params, displayId: desktop.displayId } as CallParams<Name>;
  return desktop.link.call(name, all, { signal: operation.signal });
}

/** Makes the focused window the Bot's target, and returns the revision that results. A void call pins nothing. */
export function pinTarget(
  call: DesktopCall,
  target: Target | undefined,
  snapshotId = call.desktop.seen.snapshotId,
): Revision {
  call.operation.signal.throwIfAborted();
  if (!call.byHuman) call.desktop.seen = { target, snapshotId };
  // An empty desktop has no focus to steal, so it refuses no keys. A caller who pins it does mean "still no window".
  return { ...call.revision, target: target ?? { windowId: 0 }, snapshotId: call.byHuman ? undefined : snapshotId };
}
