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
  /** The Bot's desktop, if it is running. */
  desktop?: Desktop;
  revision: Partial<Revision>;
  expect?: Expectation;
  /** Sent with calls to the guest, which checks the control epoch again. */
  fenceToken: FenceToken;
  /** A human's call is neither checked against the Bot's target nor changes it. */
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

/**
 * Makes the focused window the Bot's target, and returns the new revision. Throws first if the call has been aborted.
 */
export function pinTarget(
  call: DesktopCall,
  target: Target | undefined,
  snapshotId = call.desktop.seen.snapshotId,
): Revision {
  call.operation.signal.throwIfAborted();
  if (!call.byHuman) call.desktop.seen = { target, snapshotId };
  // With no window focused, the Bot has no target, so its keys are not refused. But the revision says window 0, so a
  // caller who passes it as `expect` does require that there is still no window.
  return { ...call.revision, target: target ?? { windowId: 0 }, snapshotId: call.byHuman ? undefined : snapshotId };
}
