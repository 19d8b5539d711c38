import { requireAssignment } from '../../src/computers/record.js';
import type { HandlersFor } from './types.js';

export const browserHandlers = {
  'browser.perform': (call, params) => call.browsers.perform(call, params),
  'browser.devtools': (call) => call.browsers.devtools(call, call.upload, call.sink),
  'browser.configure': (call, { sharedLogins }) => call.browsers.configure(call, sharedLogins),
  async 'browser.clearLogins'({ browsers, computer }, { botId, leaseId }) {
    requireAssignment(computer);
    const { leases, tenants, lifecycle } = computer;
    // It may close any Bot's browser.
    const admit = () =>
      tenants.list().map((tenant) => {
        if (leases.covering(tenant.botId).length > 0) leases.permit(tenant.botId, leaseId);
        return { key: tenant.key, epoch: leases.epochOf(tenant.botId) };
      });
    admit();
    await browsers.clearLogins(await lifecycle.wake(), botId, admit);
    return {};
  },
} satisfies HandlersFor<'browser'>;
