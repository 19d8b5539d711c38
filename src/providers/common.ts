/** What is the same for a Computer on every provider. */
import { HOME, WORKSPACE } from '../wire/guest.js';

export const LABELS = {
  instance: 'computerd.instance',
  provider: 'computerd.provider',
  volumeSet: 'computerd.slot',
};

/** The name of each lasting directory, and where it is mounted. */
export const VOLUMES = { home: HOME, workspace: WORKSPACE };

export const HOSTNAME = 'computer';
export const ENVIRONMENT = { HOME, USER: 'box', SHELL: '/bin/bash', LANG: 'C.UTF-8' };

export const LAST_WORDS = { lines: 10, characters: 1000 };

/** Which daemon's containers these are. Two providers may be one engine, or one namespace. */
export interface Owner {
  instanceId: string;
  id: string;
}

/** The fixed name makes the engine or the cluster itself refuse a second container. */
export function nameOf({ instanceId, id }: Owner, volumeSetId: string): string {
  return `computerd-${instanceId}-${id}-${volumeSetId}`;
}

export function labelsOf({ instanceId, id }: Owner, volumeSetId: string): Record<string, string> {
  return { [LABELS.instance]: instanceId, [LABELS.provider]: id, [LABELS.volumeSet]: volumeSetId };
}

export function labelFilterOf({ instanceId, id }: Owner): string[] {
  return [`${LABELS.instance}=${instanceId}`, `${LABELS.provider}=${id}`];
}
