import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function webhookHandlers({ webhooks }: Pick<Services, 'webhooks'>): HandlersFor<'webhook'> {
  return {
    'webhook.create': (_, params) => webhooks.create(params),
    'webhook.list': () => ({ webhooks: webhooks.list() }),
    'webhook.delete'(_, { id }) {
      webhooks.delete(id);
      return {};
    },
  };
}
