import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function timelineHandlers({ timeline }: Pick<Services, 'timeline'>): HandlersFor<'timeline'> {
  return {
    'timeline.list': ({ computer }, params) => timeline.list(computer, params),
    'timeline.frame': ({ computer }, params) => timeline.frame(computer, params),
    'timeline.delete': async ({ computer }, params) => ({ deleted: await timeline.delete(computer, params) }),
  };
}
