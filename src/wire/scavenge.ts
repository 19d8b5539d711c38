/**
 * Every read from a socket allocates a buffer, which V8 counts but keeps outside its heap. In a long transfer the heap
 * grows too slowly to trigger a scavenge (the cheap collection of young objects), so V8 runs one full collection after
 * another. Requesting a scavenge every so many bytes avoids those, and frees dead buffers early.
 */
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MiB } from '../base/units.js';

const BYTES_PER_SCAVENGE = 4 * MiB;

/** Leaves room for the buffers between two scavenges. By default V8 lets a small heap grow by only a few megabytes. */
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
