import type { WebSocket } from 'ws';
import { encodeMessage } from '../../src/protocol/framing.js';
import { MiB } from '../../src/protocol/limits.js';

/** A new buffer for each screenshot would set off a full collection every hundred or so. */
const SPARE_BYTES = 2 * MiB;
let spare: Uint8Array | undefined = new Uint8Array(SPARE_BYTES);

/** Sends a message, from the spare buffer if that is free. `onSent` is also called if it could not be sent. Returns its size. */
export function send(socket: WebSocket, message: object, onSent: () => void): number {
  let borrowed: Uint8Array | undefined;
  const allocate = (size: number) => {
    if (size <= SPARE_BYTES) [borrowed, spare] = [spare, undefined];
    return borrowed?.subarray(0, size) ?? new Uint8Array(size);
  };
  const encoded = encodeMessage(message, allocate);
  socket.send(encoded, (error) => {
    if (borrowed) spare = error ? new Uint8Array(SPARE_BYTES) : borrowed;
    onSent();
  });
  return encoded.length;
}
