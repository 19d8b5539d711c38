/**
 * Every read from a socket allocates a buffer, which V8 counts but keeps outside its heap. In a long transfer the heap
 * grows too slowly to trigger a scavenge (the cheap collection of young objects), so V8 runs one full collection after
 * another. Requesting a scavenge every so many bytes avoids those, and frees dead buffers early.
 */
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MiB } from '../base/units.js';

const BYTES_PER_SCAVENGE = 4 * MiB;

/**
 * How far the heap may grow between two full collections. By default V8 lets a small heap grow by only a few megabytes,
 * which leaves no room for the buffers between two scavenges. It lets a large one, such as a large root's, grow fourfold.
 */
const GROWTH_PERCENT = { least: 5, most: 150 };
const ROOMY_HEAP_BYTES = 88 * MiB;

let collect: ((options: { type: 'minor' }) => void) | undefined;
let moved = 0;

/** Sets V8 flags for the whole process, so only a process's entry point calls it. */
export function enableScavenging(): void {
  setFlagsFromString('--expose-gc');
  limitGrowth();
  collect = runInNewContext('gc');
}

/** Keeps the space for young objects at its present size. V8 would let it grow to 32 MB. */
export function capYoungSpace(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}

/** Does nothing in a process that has not called `enableScavenging`. */
export function noteBytesMoved(count: number): void {
  if (!collect) return;
  moved += count;
  if (moved < BYTES_PER_SCAVENGE) return;
  moved = 0;
  collect({ type: 'minor' });
  limitGrowth();
}

function limitGrowth(): void {
  const percent = Math.round(100 * (ROOMY_HEAP_BYTES / getHeapStatistics().used_heap_size - 1));
  setFlagsFromString(
    `--heap-growing-percent=${Math.min(Math.max(percent, GROWTH_PERCENT.least), GROWTH_PERCENT.most)}`,
  );
}
