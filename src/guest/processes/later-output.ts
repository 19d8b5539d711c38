import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { RUN_DIRECTORY } from '../../wire/guest.js';
import { Log } from './log.js';

/** Past this many, the oldest file is deleted. */
const FILES_KEPT_MAX = 256;

const paths: string[] = [];

/** A file for what a command's background processes print after the command ends. Undefined if it cannot be created. */
export function openLaterOutput(): { path: string; log: Log } | undefined {
  const path = `${RUN_DIRECTORY}/output/${randomBytes(4).toString('hex')}.log`;
  try {
    const log = new Log(path);
    log.publish();
    paths.push(path);
    for (const oldest of paths.splice(0, paths.length - FILES_KEPT_MAX)) rmSync(oldest, { force: true });
    return { path, log };
  } catch {
    return undefined;
  }
}
