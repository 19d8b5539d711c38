/** What is the same for a Computer on every provider. */
import { HOME, WORKSPACE } from '../wire/guest.js';

export const LABELS = {
  instance: 'computerd.instance',
  provider: 'computerd.provider',
  volumeSet: 'computerd.slot',
};

/** The name of each persistent directory, and where it is mounted. */
export const VOLUMES = { home: HOME, workspace: WORKSPACE };

export const HOSTNAME = 'computer';
export const ENVIRONMENT = { HOME, USER: 'box', SHELL: '/bin/bash', LANG: 'C.UTF-8' };

export const LAST_WORDS = { lines: 10, characters: 1000 };

/**
 * Identifies whose containers these are. The provider's `id` is needed as two providers may share an engine or
 * namespace.
 */
export interface Owner {
  instanceId: string;
  id: string;
}

/** The name is deterministic, so the engine or the cluster itself refuses a second container for a volume set. */
export function nameOf({ instanceId, id }: Owner, volumeSetId: string): string {
  return `computerd-${instanceId}-${id}-${volumeSetId}`;
}

export function labelsOf({ instanceId, id }: Owner, volumeSetId: string): Record<string, string> {
  return { [LABELS.instance]: instanceId, [LABELS.provider]: id, [LABELS.volumeSet]: volumeSetId };
}

export function labelFilterOf({ instanceId, id }: Owner): string[] {
  return [`${LABELS.instance}=${instanceId}`, `${LABELS.provider}=${id}`];
}
