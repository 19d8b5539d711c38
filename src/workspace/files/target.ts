/** Opens a root for a caller who wants to change it. */
import type { Principal } from '../../access/tokens.js';
import type { Root, Writer } from '../../protocol/roots.js';
import type { Layout, RootAddress } from '../layout.js';
import type { RootJournal } from '../stored/journal.js';
import type { UserStore } from '../stored/user-store.js';
import { Decline, requireNormal } from './answers.js';

export interface TargetOptions {
  layout: Layout;
  users: { of(userId: string, forkId?: string): UserStore };
}

export interface Caller {
  principal: Pick<Principal, 'id' | 'userId' | 'botId' | 'scopes'>;
  operation: { signal: AbortSignal };
  upload?: AsyncIterable<Uint8Array>;
}

export type InRoot = { userId: string; forkId?: string; botId?: string; root: Root; path?: string };

/** A root that the caller may write, with its journal freshly read. */
export interface Target {
  user: UserStore;
  address: RootAddress;
  journal: RootJournal;
  signal: AbortSignal;
}

export async function openTarget(
  { layout, users }: TargetOptions,
  { userId, forkId, botId, root, path }: InRoot,
  { principal, operation: { signal } }: Caller,
): Promise<Target> {
  const address = layout.addressOf(root, botId);
  const problem = writingProblem(address, principal);
  if (problem) throw new Decline('refused', problem);
  if (path !== undefined) requireNormal(path);
  const user = users.of(userId, forkId);
  // The call may still be declined, and then must not take the User from another daemon. So nothing is claimed yet.
  if (!user.registry.roots.has(address.key)) await user.registry.refresh();
  user.registry.requireOwnMount(address);
  const journal = user.journal(address.key);
  await journal.refresh();
  return { user, address, journal, signal };
}

export function writerOf({ principal: { id, userId, botId } }: Caller): Writer {
  if (botId !== undefined) return { kind: 'bot', botId, tokenId: id };
  return { kind: userId === undefined ? 'admin' : 'user', tokenId: id };
}

/** Why this caller may not write the root, if they may not. */
export function writingProblem(
  { access, root }: RootAddress,
  { scopes, botId }: Caller['principal'],
): string | undefined {
  if (access === 'memory' && !scopes.includes('memory'))
    return `Only a token with the scope memory may write ${root.kind}.`;
  if (access === 'read-only' && botId !== undefined)
    return `A Bot may not write ${root.kind}, which is read-only on the Computer.`;
  return undefined;
}
