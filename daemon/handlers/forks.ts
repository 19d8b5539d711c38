import { requireAssignment } from '../../src/computers/record.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function forkHandlers({ forks }: Pick<Services, 'forks'>): HandlersFor<'fork'> {
  return {
    'fork.start'(call, params) {
      requireAssignment(call.computer);
      return forks.start(call, params);
    },
    'fork.list': ({ computer }, { limit }) => forks.list(computer, limit),
    'fork.key': () => ({ publicKey: forks.publicKey }),
    'fork.challenge': ({ computer }) => forks.challengesOf(computer).issue(),
    'fork.check': (call, params) => forks.check(call, params),
    'fork.diff': ({ computer }, { forkId }) => forks.diff(computer, forkId),
    'fork.review': (call, params) => forks.review(call, params),
    'fork.compare': ({ computer }, params) => forks.compare(computer, params),
    'fork.keep': (call, { forkId }) => forks.keep(call, forkId),
    async 'fork.discard'({ computer }) {
      await forks.discard(computer);
      return {};
    },
  };
}
