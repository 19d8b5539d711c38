/** Starting a guest, and finding one that is running. */

import { within } from '../protocol/async.js';
import { canonicalJson } from '../protocol/canonical.js';
import { ComputerError } from '../protocol/errors.js';
import { MiB, SECOND_MS } from '../protocol/limits.js';
import type { Recipe } from '../protocol/recipe.js';
import type { Provider } from '../providers/provider.js';
import type { DiskLimits } from '../wire/calls.js';
import { PROTOCOL_LEVEL, PROTOCOL_LEVEL_MIN } from '../wire/guest.js';
import type { ComputerSettings } from './context.js';
import { GuestLink } from './guest-link.js';
import { digest } from './ids.js';

const START_MS_MAX = 60 * SECOND_MS;

/** A running guest that takes longer to say hello is taken for dead. */
const HELLO_MS_MAX = 10 * SECOND_MS;

export interface GuestIdentity {
  containerId: string;
  guestId: string;
  imageDigest: string;
  baseDigest?: string;
  buildDigest: string;
  guestDigest?: string;
}

export interface StartedGuest {
  identity: GuestIdentity;
  link: GuestLink;
}

async function greet(provider: Provider, containerId: string, waitMs: number) {
  const stream = await provider.connect(containerId, waitMs);
  if (!stream) return undefined;
  const link = new GuestLink(stream);
  const hello = await within(waitMs + HELLO_MS_MAX, link.call('hello', {}), () => undefined).catch(() => undefined);
  const isCompatible = hello !== undefined && hello.level >= PROTOCOL_LEVEL_MIN && hello.level <= PROTOCOL_LEVEL;
  if (!isCompatible) link.close();
  return hello && { link, guestId: hello.guestId, isCompatible };
}

/** A link to exactly this guest. Undefined if it has died, or if its container was restarted and holds another. */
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
function buildOf(
  settings: ComputerSettings,
  { image = settings.image, packages = [], resources, network = 'default' }: Recipe,
) {
  return { image, packages, network, resources: { ...settings.resources, ...resources } };
}

export function buildDigestOf(settings: ComputerSettings, recipe: Recipe): string {
  return digest(canonicalJson(buildOf(settings, recipe)), 64);
}

export function diskLimitsOf(settings: ComputerSettings, recipe: Recipe): DiskLimits {
  return { bytesMax: buildOf(settings, recipe).resources.diskMiB * MiB, reserveBytes: settings.diskReserveBytes };
}

export async function startGuest(
  provider: Provider,
  settings: ComputerSettings,
  recipe: Recipe,
  slotId: string,
): Promise<StartedGuest> {
  const { image: base, packages, resources, network } = buildOf(settings, recipe);
  const image = await provider.image(base, packages);
  const containerId = await provider.start({ slotId, network, image: image.name, resources });
  const found = await greet(provider, containerId, START_MS_MAX);
  const built = {
    imageDigest: image.digest,
    baseDigest: image.baseDigest,
    buildDigest: buildDigestOf(settings, recipe),
    guestDigest: settings.guestDigest,
  };
  if (found?.isCompatible) return { link: found.link, identity: { containerId, guestId: found.guestId, ...built } };
  const lastWords = await provider.lastWords(containerId).catch(() => '');
  throw new ComputerError('provider-failure', `The guest did not start in ${base}. ${lastWords}`.trim(), {
    hint: 'An image needs the Debian packages bash, nodejs (20.19 or later), openbox, socat, tini and xvfb.',
  });
}
