import { deliver } from '../../src/fence/operation.js';
import { verify } from '../../src/workspace/stored/verify.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function workspaceHandlers({
  workspace,
  store,
  key,
  users,
  collector,
}: Pick<Services, 'workspace' | 'store' | 'key' | 'users' | 'collector'>): HandlersFor<'workspace' | 'sync' | 'store'> {
  return {
    'workspace.read': (call, params) => workspace.reads.read(params, call),
    'workspace.stat': (_, params) => workspace.reads.stat(params),
    'workspace.list': (_, params) => workspace.reads.list(params),
    'workspace.history': (_, params) => workspace.reads.history(params),
    'workspace.changes': (_, params) => workspace.reads.changes(params),
    'workspace.conflicts': (_, params) => workspace.reads.conflicts(params),
    'workspace.roots': (_, params) => workspace.reads.roots(params),
    'workspace.write': (call, params) => workspace.writes.write(params, call),
    'workspace.writeMany': (call, params) => workspace.writes.writeMany(params, call),
    'workspace.delete': (call, params) => workspace.writes.delete(params, call),
    'workspace.restore': (call, params) => workspace.restore(call.computer.lifecycle, params, call),
    'workspace.resolve': (call, params) => workspace.writes.resolve(params, call),
    'sync.reconcile': ({ computer, principal }, params) => workspace.reconcile(computer.lifecycle, params, principal),
    'sync.signal': ({ computer }) => workspace.signal(computer.lifecycle),
    'store.verify': ({ operation: { signal }, sink }, { userId, progress }) =>
      verify({
        ...{ store, key, userId, signal },
        onProgress: async (checked) => (progress ? deliver(sink, checked) : undefined),
        onDamagedBlob: (owner, blob) => users.of(owner).content.index.noteDamage(blob),
      }),
    'store.collect': (_, { userId }) => collector.collect(userId),
  };
}
