import { requireAssignment } from '../../src/computers/record.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function browserHandlers({ browsers }: Pick<Services, 'browsers'>): HandlersFor<'browser'> {
  return {
    'browser.perform': (call, params) => browsers.perform(call, params),
    'browser.devtools': (call) => browsers.devtools(call, call.upload, call.sink),
    'browser.configure': (call, { sharedLogins }) => browsers.configure(call, sharedLogins),
    async 'browser.clearLogins'({ computer }, { botId, leaseId }) {
      requireAssignment(computer);
      const { leases, tenants, lifecycle } = computer;
      // Clearing logins may close any Bot's browser, so every Bot's leases are checked.
      const admit = () =>
        tenants.list().map((tenant) => {
          if (leases.covering(tenant.botId).length > 0) leases.permit(tenant.botId, leaseId);
          return { key: tenant.key, epoch: leases.epochOf(tenant.botId) };
        });
      admit();
      await browsers.clearLogins(await lifecycle.wake(), botId, admit);
      return {};
    },
  };
}
