/** Chromium's profiles: one for each jar and Bot. */
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { HOME, OWN_DIRECTORY } from '../../../wire/guest.js';
import type { Jar } from './jars.js';

const PROFILES = `${HOME}/${OWN_DIRECTORY}/profiles`;

export const namesIn = (directory: string) => readdir(directory).catch((): string[] => []);

export function profileOf({ id }: Jar, key: string): string {
  return join(PROFILES, id, key);
}

/** A profile holds logins too, so it is deleted when its jar is gone. */
export async function removeProfilesBut(jarIds: string[]): Promise<void> {
  for (const name of await namesIn(PROFILES)) {
    if (!jarIds.includes(name)) await rm(join(PROFILES, name), { recursive: true, force: true, maxRetries: 3 });
  }
}
