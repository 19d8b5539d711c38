import type { WebSocket } from 'ws';
import type { Release } from '../../src/access/byte-budget.js';
import { MiB } from '../../src/base/units.js';
import { encodeMessage } from '../../src/protocol/framing.js';

/** A new buffer for each screenshot would set off a full collection every hundred or so. */
const SPARE_BYTES = 2 * MiB;
let spare: Uint8Array | undefined = new Uint8Array(SPARE_BYTES);

/**
 * Sends a message, from the spare buffer if that is free. `onSent` is also called if it could not be sent. `charge` gets
 * its size first, and may throw.
 */
export function send(
  socket: WebSocket,
  message: object,
  onSent: () => void,
  charge?: (bytes: number) => Release,
): void {
  let release: Release | undefined;
  let borrowed: Uint8Array | undefined;
  const allocate = (size: number) => {
    release = charge?.(size);
    if (size <= SPARE_BYTES) [borrowed, spare] = [spare, undefined];
    return borrowed?.subarray(0, size) ?? new Uint8Array(size);
  };
  const encoded = encodeMessage(message, allocate);
  release ??= charge?.(encoded.length);
  const binary = typeof encoded !== 'string';
  // Text that waits to be written would be held twice.
  socket.send(binary ? encoded : Buffer.from(encoded), { binary }, (error) => {
    if (borrowed) spare = error ? new Uint8Array(SPARE_BYTES) : borrowed;
    release?.();
    onSent();
  });
}
