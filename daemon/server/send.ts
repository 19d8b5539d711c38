import type { WebSocket } from 'ws';
import type { Release } from '../../src/access/byte-budget.js';
import { MiB } from '../../src/base/units.js';
import { encodeMessage } from '../../src/protocol/framing.js';

/**
 * One buffer is reused, since allocating for each screenshot would cause a full garbage collection every hundred or so.
 */
const REUSED_BYTES = 2 * MiB;
let reusable: Uint8Array | undefined = new Uint8Array(REUSED_BYTES);

/**
 * Sends a message, using the reusable buffer if it is free. `onSent` is called even if sending fails. `charge` is
 * called first with the message's size, and may throw.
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
    if (size <= REUSED_BYTES) [borrowed, reusable] = [reusable, undefined];
    return borrowed?.subarray(0, size) ?? new Uint8Array(size);
  };
  const encoded = encodeMessage(message, allocate);
  release ??= charge?.(encoded.length);
  const binary = typeof encoded !== 'string';
  // Text is sent as a Buffer, since a string that waits to be written would be in memory twice.
  socket.send(binary ? encoded : Buffer.from(encoded), { binary }, (error) => {
    if (borrowed) reusable = error ? new Uint8Array(REUSED_BYTES) : borrowed;
    release?.();
    onSent();
  });
}
