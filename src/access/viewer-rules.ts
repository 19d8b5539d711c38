/** What the holder of a viewer link may call. The daemon enforces all of it, since the page is not trusted. */

import { MINUTE_MS } from '../base/units.js';
import { ComputerError } from '../protocol/errors.js';
import type { Lease } from '../protocol/methods/control.js';
import type { MethodName } from '../protocol/methods.js';
import type { Principal } from './tokens.js';

/**
 * The lease is long because a phone suspends the tab while its owner fetches a code, and the Bot must stay out
 * meanwhile.
 */
const VIEWER_LEASE_MS = 10 * MINUTE_MS;

const VIEWING: MethodName[] = ['presence.watch', 'screen.watch', 'screen.pointer'];
const CONTROLLING: MethodName[] = [
  'control.acquire',
  'control.renew',
  'control.release',
  'input.act',
  'input.field',
  'clipboard.read',
  'clipboard.write',
  'clipboard.watch',
  'window.list',
  'file.list',
  'file.read',
  'file.write',
];

/**
 * Refuses a method that the viewer link may not call, and fills in the parameters that the link fixes. The parameters
 * of any other caller pass unchanged.
 */
export function asViewer(
  { viewer, userId, botId = '', forkId }: Principal,
  method: MethodName,
  params: unknown,
  downloadsOf: (botId: string) => string,
): unknown {
  if (!viewer) return params;
  if (!VIEWING.includes(method) && !(viewer.control && CONTROLLING.includes(method)))
    throw new ComputerError(
      'forbidden',
      viewer.control ? `A viewer link cannot call ${method}.` : 'This link is only for viewing.',
    );
  if (method.startsWith('file.') && !isDirectlyIn(downloadsOf(botId), String((params as { path?: unknown }).path)))
    throw new ComputerError('forbidden', 'A viewer link reaches only the files among the downloads.');
  const { ownerId, scope } = viewer;
  const fixed: Partial<Record<MethodName, object>> = {
    'control.acquire': { ownerId, scope, holder: 'human', ttlMs: VIEWER_LEASE_MS, suspendProcesses: false },
    'file.write': { type: 'file' },
    'control.renew': { ttlMs: VIEWER_LEASE_MS },
  };
  return { userId, botId, ...(params as object), forkId, ...fixed[method] };
}

function isDirectlyIn(directory: string, path: string): boolean {
  const name = path.slice(directory.length + 1);
  return path.startsWith(`${directory}/`) && name !== '..' && !name.includes('/');
}

export function isOwnLease({ viewer }: Pick<Principal, 'viewer'>, { ownerId, holder }: Lease): boolean {
  return holder === 'human' && ownerId === viewer?.ownerId;
}

/** Whether the lease was taken through this link, on any device. */
export function isOfLink({ viewer }: Pick<Principal, 'viewer'>, lease: Lease): boolean {
  return isOwnLease({ viewer }, { ...lease, ownerId: lease.ownerId.replace(/\/[0-9a-f]{8}\)$/, ')') });
}

/** `lease` is the lease that `leaseId` names, or undefined if it has ended. The fence refuses an ended lease. */
export function authoriseViewerLease(
  principal: Principal,
  method: MethodName,
  leaseId: string | undefined,
  lease: Lease | undefined,
): void {
  if (lease && !isOwnLease(principal, lease)) throw new ComputerError('forbidden', "That lease is not this link's.");
  if (!CONTROLLING.includes(method) || method.startsWith('control.')) return;
  // The fence does not watch the lease of a call about files.
  if (method.startsWith('file.') ? !lease : leaseId === undefined)
    throw new ComputerError('forbidden', 'Take over first.');
}
