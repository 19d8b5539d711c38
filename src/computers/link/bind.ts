import { delay, within } from '../../base/async.js';
import { TokenBucket } from '../../base/token-bucket.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Provider } from '../../providers/provider.js';
import type { GuestEvent } from '../../wire/calls.js';
import type { Context } from '../context.js';
import type { Parts } from '../lifecycle/parts.js';
import type { GuestIdentity } from '../lifecycle/status.js';
import { networkTermsOf } from '../network.js';
import { requireAssignment } from '../record.js';
import type { Backend } from './backend.js';
import { controlOf } from './control.js';
import { Desktops } from './desktops.js';
import type { GuestLink } from './guest-link.js';
import { diskLimitsOf } from './guests.js';

const BIND_MS_MAX = 30 * SECOND_MS;

/** Each event may cost the daemon a write to its disk. So past this rate, events wait in the guest. */
const EVENTS_PER_SECOND_MAX = 100;

/** Gives the guest its leases, limits and network, and makes a Backend of it. A failure closes the link. */
export async function bindGuest(
  { settings, hooks }: Context,
  parts: Parts,
  { provider, guest, link }: { provider: Provider; guest: GuestIdentity; link: GuestLink },
): Promise<Backend> {
  const { record, fence, leases, tenants } = parts;
  const { backendGeneration } = record;
  const assignment = requireAssignment(parts);
  const disk = { ...diskLimitsOf(settings, assignment), isOverrun: Boolean(record.overrun?.stops) };
  // The guest takes calls in order, so it is bound by the time that it hears of its network.
  const binding = Promise.all([
    link.call('bind', { control: controlOf(leases), disk }),
    hooks.connect(record, { identity: guest, link }, () => networkTermsOf(parts)),
  ]);
  const [bound] = await within(BIND_MS_MAX, binding, () => {
    throw new ComputerError('provider-failure', 'The guest does not answer.');
  }).catch((error: unknown) => {
    link.close();
    throw error;
  });

  const size = assignment.recipe.display ?? settings.display;
  const { desktopsMax } = settings;
  const desktops = new Desktops({ link, backendGeneration, fence, tenants, size, desktopsMax }, bound.desktops);
  const listeners: ((event: GuestEvent) => void)[] = [];
  const bucket = new TokenBucket(EVENTS_PER_SECOND_MAX, 2 * EVENTS_PER_SECOND_MAX);
  const onItem = (event: GuestEvent) => {
    if (event.type === 'desktop-closed') desktops.forget(event.displayId);
    for (const listener of listeners) listener(event);
    const debtMs = bucket.charge(1);
    return debtMs > 0 ? delay(debtMs) : undefined;
  };
  // The daemon cannot track a backend without its events. So if this stream ends, the link is broken and made again.
  link.call('events', {}, { onItem }).then(link.break, link.break);

  return {
    computerId: record.id,
    userId: record.userId,
    forkId: record.forkId,
    providerId: provider.id,
    guestId: guest.guestId,
    capabilities: provider.capabilities,
    recipe: assignment.recipe,
    generation: backendGeneration,
    link,
    tenants,
    desktops,
    continueGuest: () => provider.continueGuest(guest.containerId),
    onEvent: (listener) => listeners.push(listener),
  };
}
