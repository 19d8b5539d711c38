import { within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { Outdated } from '../../protocol/methods/daemon.js';
import type { Computer } from '../computer.js';
import type { Context } from '../context.js';

const ENGINE_MS_MAX = 5 * SECOND_MS;

/**
 * The Computers whose container differs from what a new one would be. If an engine is unreachable, only the comparison
 * of images is skipped.
 */
export async function outdatedOf(
  computers: Computer[],
  { settings, providers }: Pick<Context, 'settings' | 'providers'>,
): Promise<Outdated[]> {
  const digests = new Map<string, Promise<string | undefined>>();
  const digestOf = (providerId: string, image: string) => {
    const key = `${providerId} ${image}`;
    const ask = async () => providers.get(providerId).digestOf(image);
    if (!digests.has(key))
      digests.set(
        key,
        within(ENGINE_MS_MAX, ask(), () => undefined).catch(() => undefined),
      );
    return digests.get(key);
  };
  const describe = async ({ record: { userId, forkId, assignment }, lifecycle: { guest }, provisioner }: Computer) => {
    if (!guest || !assignment) return [];
    const isMatching = provisioner.describe(assignment, guest).matches;
    const current = await digestOf(
      assignment.providerId,
      assignment.recipe.image ?? settings.imageOn(assignment.providerId),
    );
    const parts: Outdated['parts'] = [];
    if (current && current !== guest.baseDigest) parts.push('image');
    if (guest.guestDigest !== settings.guestDigest) parts.push('guest');
    if (!isMatching && !parts.includes('image')) parts.push('recipe');
    return parts.length > 0 ? [{ userId, forkId, parts }] : [];
  };
  return (await Promise.all(computers.map(describe))).flat();
}
