/** Starting a guest, and finding one that is running. */

import { within } from '../protocol/async.js';
import { canonicalJson } from '../protocol/canonical.js';
import { ComputerError } from '../protocol/errors.js';
import { SECOND_MS } from '../protocol/limits.js';
import type { Recipe } from '../protocol/recipe.js';
import type { ContainerSpec, Provider } from '../providers/provider.js';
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
  buildDigest: string;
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
  if (hello && hello.level >= PROTOCOL_LEVEL_MIN && hello.level <= PROTOCOL_LEVEL)
    return { link, guestId: hello.guestId };
  link.close();
  return undefined;
}

/** A link to exactly this guest. Undefined if it has died, or if its container was restarted and holds another. */
export async function findGuest(provider: Provider, identity: GuestIdentity): Promise<GuestLink | undefined> {
  const found = await greet(provider, identity.containerId, 0);
  if (found?.guestId === identity.guestId) return found.link;
  found?.link.close();
  return undefined;
}

/** What a container is made of: the recipe, with the daemon's defaults for the rest. */
function buildOf(settings: ComputerSettings, { image = settings.image, packages = [], resources }: Recipe) {
  return { image, packages, resources: { ...settings.resources, ...resources } };
}

export function buildDigestOf(settings: ComputerSettings, recipe: Recipe): string {
  return digest(canonicalJson(buildOf(settings, recipe)), 64);
}

export async function startGuest(
  provider: Provider,
  settings: ComputerSettings,
  recipe: Recipe,
  place: Pick<ContainerSpec, 'slotId' | 'network'>,
): Promise<StartedGuest> {
  const { image: base, packages, resources } = buildOf(settings, recipe);
  const image = await provider.image(base, packages);
  const containerId = await provider.start({ ...place, image: image.name, resources });
  const found = await greet(provider, containerId, START_MS_MAX);
  const built = { imageDigest: image.digest, buildDigest: buildDigestOf(settings, recipe) };
  if (found) return { link: found.link, identity: { containerId, guestId: found.guestId, ...built } };
  const lastWords = await provider.lastWords(containerId).catch(() => '');
  throw new ComputerError('provider-failure', `The guest did not start in ${base}. ${lastWords}`.trim(), {
    hint: 'An image needs the Debian packages bash, nodejs (20.19 or later), openbox, socat, tini and xvfb.',
  });
}
