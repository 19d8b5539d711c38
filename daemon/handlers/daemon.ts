import { deliver } from '../../src/fence/operation.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function daemonHandlers({
  events,
  status,
  drain,
  audit,
  usage,
}: Pick<Services, 'events' | 'status' | 'drain' | 'audit' | 'usage'>): HandlersFor<
  'events' | 'daemon' | 'audit' | 'usage'
> {
  return {
    async 'events.watch'({ operation, sink }, filter) {
      for await (const event of events.watch(filter, operation.signal)) await deliver(sink, event);
      return {};
    },
    'daemon.status': () => status(),
    'daemon.drain': ({ operation }, params) => drain.begin(params, operation.signal),
    'daemon.resume'() {
      drain.end();
      return {};
    },
    'usage.get': async (_, params) => ({ users: await usage.get(params) }),
    'audit.list': (_, filter) => ({ entries: audit.list(filter) }),
  };
}
