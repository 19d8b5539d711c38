/** Starting a guest, and finding one that is running. */

import { within } from '../../base/async.js';
import { canonicalJson } from '../../base/canonical.js';
import { MiB, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { DiskUsage, Provider } from '../../providers/provider.js';
import type { ProviderRegistry } from '../../providers/registry.js';
import type { DiskLimits } from '../../wire/calls.js';
import { PROTOCOL_LEVEL, PROTOCOL_LEVEL_MIN } from '../../wire/guest.js';
import { digest } from '../ids.js';
import type { GuestIdentity } from '../lifecycle/status.js';
import { connectivityFor, type NetworkTerms } from '../network.js';
import type { Assignment } from '../record.js';
import type { ComputerSettings } from '../settings.js';
import { GuestLink } from './guest-link.js';

const DISK_MIB_DEFAULT = 131_072;

const START_MS_MAX = 60 * SECOND_MS;

/** A running guest that takes longer to say hello is taken for dead. */
const HELLO_MS_MAX = 10 * SECOND_MS;

export interface StartedGuest {
  identity: GuestIdentity;
  link: GuestLink;
}

/** A guest on new volumes, which serves no caller. */
export interface Standby extends StartedGuest {
  volumeSetId: string;
  assignment: Assignment;
}

async function greet(provider: Provider, containerId: string, waitMs: number) {
  const stream = await provider.connect(containerId, waitMs);
  if (!stream) return undefined;
  const link = new GuestLink(stream);
  const hello = await within(waitMs + HELLO_MS_MAX, link.call('hello', {}), () => undefined).catch(() => undefined);
  const isCompatible = hello !== undefined && hello.level >= PROTOCOL_LEVEL_MIN && hello.level <= PROTOCOL_LEVEL;
  if (!isCompatible) link.close();
  const best = isCompatible ? await shorten(provider, containerId, link, hello.guestId) : link;
  return hello && { link: best, guestId: hello.guestId, isCompatible };
}

/** Trades the link for a direct one to the same guest, where the provider and the host allow that. */
async function shorten(provider: Provider, containerId: string, link: GuestLink, guestId: string): Promise<GuestLink> {
  const connect = async (dial: () => Promise<unknown>) => provider.connectDirectly?.(containerId, dial);
  const stream = await connect(() => link.call('dial', {})).catch(() => undefined);
  if (!stream) return link;
  const direct = new GuestLink(stream, connect);
  const hello = await within(HELLO_MS_MAX, direct.call('hello', {}), () => undefined).catch(() => undefined);
  const isSame = hello?.guestId === guestId;
  (isSame ? link : direct).close();
  return isSame ? direct : link;
}

/**
 * A link to exactly this guest. Undefined if the guest has died, or if its container was restarted with a new guest.
 */
export async function findGuest(
  provider: Provider,
  identity: GuestIdentity,
): Promise<GuestLink | 'incompatible' | undefined> {
  const found = await greet(provider, identity.containerId, 0);
  if (found?.guestId === identity.guestId) return found.isCompatible ? found.link : 'incompatible';
  found?.link.close();
  return undefined;
}

/** What a container is made of: the recipe, with the daemon's defaults for the rest. */
function buildOf(settings: ComputerSettings, { providerId, recipe }: Assignment) {
  const { image = settings.imageOn(providerId), packages = [], network, kubernetes } = recipe;
  return {
    image,
    packages,
    // A change of the allow-list needs no new container.
    network: network === 'none' ? network : 'default',
    kubernetes,
    resources: { diskMiB: DISK_MIB_DEFAULT, ...settings.resources, ...recipe.resources },
  };
}

export function buildDigestOf(settings: ComputerSettings, assignment: Assignment): string {
  return digest(canonicalJson(buildOf(settings, assignment)), 64);
}

export function diskLimitsOf(settings: ComputerSettings, assignment: Assignment): DiskLimits {
  return { bytesMax: buildOf(settings, assignment).resources.diskMiB * MiB, reserveBytes: settings.diskReserveBytes };
}

/** Undefined on a provider that bounds the disk itself. */
export async function measureDisk(
  providers: ProviderRegistry,
  settings: ComputerSettings,
  assignment: Assignment,
  volumeSetId: string,
): Promise<DiskUsage | undefined> {
  return providers.get(assignment.providerId).measureDisk?.(volumeSetId, buildOf(settings, assignment).image);
}

export async function startGuest(
  provider: Provider,
  settings: ComputerSettings,
  assignment: Assignment,
  volumeSetId: string,
  terms: NetworkTerms,
  onContainer?: () => void,
): Promise<StartedGuest> {
  const build = buildOf(settings, assignment);
  const askedDiskMiB = assignment.recipe.resources?.diskMiB ?? settings.resources.diskMiB;
  const container = await provider.start({
    volumeSetId,
    askedDiskMiB,
    ...build,
    connectivity: connectivityFor(terms, settings),
  });
  onContainer?.();
  const found = await greet(provider, container.containerId, START_MS_MAX);
  const built = { buildDigest: buildDigestOf(settings, assignment), guestDigest: settings.guestDigest };
  if (found?.isCompatible) return { link: found.link, identity: { ...container, guestId: found.guestId, ...built } };
  const lastWords = await provider.lastWords(container.containerId).catch(() => '');
  throw new ComputerError('provider-failure', `The guest did not start in ${build.image}. ${lastWords}`.trim(), {
    hint: 'An image needs the Debian packages bash, nodejs (20.19 or later), openbox, perl-base, socat, tini and xvfb.',
  });
}
