import { deliver } from '../../src/fence/operation.js';
import { verify } from '../../src/workspace/stored/verify.js';
import type { HandlersFor } from './types.js';

export const workspaceHandlers = {
  'workspace.read': (call, params) => call.workspace.reads.read(params, call),
  'workspace.stat': ({ workspace }, params) => workspace.reads.stat(params),
  'workspace.list': ({ workspace }, params) => workspace.reads.list(params),
  'workspace.history': ({ workspace }, params) => workspace.reads.history(params),
  'workspace.conflicts': ({ workspace }, params) => workspace.reads.conflicts(params),
  'workspace.roots': ({ workspace }, params) => workspace.reads.roots(params),
  'workspace.write': (call, params) => call.workspace.writes.write(params, call),
  'workspace.delete': (call, params) => call.workspace.writes.delete(params, call),
  'workspace.resolve': (call, params) => call.workspace.writes.resolve(params, call),
  'sync.reconcile': ({ workspace, computer, principal }, params) =>
    workspace.reconcile(computer.lifecycle, params, principal),
  'sync.signal': ({ workspace, computer }) => workspace.signal(computer.lifecycle),
  'store.verify': ({ store, users, operation: { signal }, sink }, { userId, progress }) =>
    verify({
      ...{ store, userId, signal },
      onProgress: async (checked) => (progress ? deliver(sink, checked) : undefined),
      onDamagedBlob: (owner, blob) => users.of(owner).blobs.noteDamage(blob),
    }),
  'store.collect': ({ collector }, { userId }) => collector.collect(userId),
} satisfies HandlersFor<'workspace' | 'sync' | 'store'>;
