/** What a handler gets of the Computer once its call has been admitted. */
import type { Operation } from '../../fence/operation.js';
import type { Expectation, Revision, Target } from '../../protocol/revision.js';
import type { CallName, CallParams, CallResult } from '../../wire/calls.js';
import type { FenceToken } from '../../wire/control.js';
import type { Tenant } from '../tenants.js';
import type { Backend } from './backend.js';
import type { Desktop } from './desktops.js';

/** A Bot's call that has been admitted to a running Computer. */
export interface TenantCall {
  operation: Operation;
  backend: Backend;
  tenant: Tenant;
  /** If it is running. */
  desktop?: Desktop;
  revision: Partial<Revision>;
  expect?: Expectation;
  /** For the guest's own check. */
  fenceToken: FenceToken;
  /** What a human does is not the Bot's doing: it neither meets nor moves the Bot's target. */
  byHuman: boolean;
  callerId?: string;
}

/** A Bot's call that has been admitted to its desktop. */
export interface DesktopCall extends TenantCall {
  desktop: Desktop;
  revision: Revision;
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
