/**
 * Every read from a socket is a new buffer, which V8 counts but does not keep in its own heap. A long transfer fills
 * that heap too slowly to bring on the cheap collection of young objects, and so sets off one full collection after
 * another. Asking for the cheap one by the bytes moved avoids those, and keeps the dead buffers few.
 */
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MiB } from '../base/units.js';

const BYTES_PER_SCAVENGE = 4 * MiB;

/** Room for the buffers between two scavenges. V8 would leave a small heap only a few megabytes. */
const FLAGS = '--expose-gc --heap-growing-percent=150';

let collect: ((options: { type: 'minor' }) => void) | undefined;
let moved = 0;

/** Sets V8 flags for the whole process, so only a process's entry point calls it. */
export function enableScavenging(): void {
  setFlagsFromString(FLAGS);
  collect = runInNewContext('gc');
}

/** Does nothing in a process that has not called `enableScavenging`. */
export function noteBytesMoved(count: number): void {
  if (!collect) return;
  moved += count;
  if (moved < BYTES_PER_SCAVENGE) return;
  moved = 0;
  collect({ type: 'minor' });
}
