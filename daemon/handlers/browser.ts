import { requireAssignment } from '../../src/computers/computer.js';
import type { HandlersFor } from './types.js';

export const browserHandlers = {
  'browser.perform': (call, wish) => call.browsers.perform(call, wish),
  'browser.devtools': (call) => call.browsers.devtools(call, call.upload, call.sink),
  'browser.configure': (call, { sharedLogins }) => call.browsers.configure(call, sharedLogins),
  async 'browser.clearLogins'({ browsers, computer }, { botId, leaseId }) {
    requireAssignment(computer);
    // It may close any Bot's browser.
    for (const tenant of computer.tenants.list())
      if (computer.leases.covering(tenant.botId).length > 0) computer.leases.permit(tenant.botId, leaseId);
    await browsers.clearLogins(await computer.lifecycle.wake(), botId);
    return {};
  },
} satisfies HandlersFor<'browser'>;
