/**
 * Node gives each read of a socket a new buffer of at most 64 KiB. In a fast download, getting and freeing those costs as much
 * as moving the bytes. So a socket that feeds a lane gets larger buffers, which come back once they have been written.
 */
import { connect, type Socket, type TcpNetConnectOpts } from 'node:net';
import { KiB } from '../base/units.js';

const BUFFER_BYTES = 256 * KiB;
const SPARES_MAX = 8;

/** What is read into it is copied out at once, so all sockets share it. */
const shared = Buffer.allocUnsafeSlow(64 * KiB);
const spares: Buffer[] = [];
const lent = new WeakMap<Uint8Array, Buffer>();

/** As `net.connect`. */
export function connectPooled(options: TcpNetConnectOpts, feedsLane: () => boolean): Socket {
  let current: Buffer = shared;
  const callback = (count: number): boolean => {
    // A small piece must not keep a large buffer alive.
    const isLent = current !== shared && count >= BUFFER_BYTES / 8;
    const chunk = isLent ? current.subarray(0, count) : Buffer.copyBytesFrom(current, 0, count);
    if (isLent) lent.set(chunk, current);
    else if (current !== shared) keep(current);
    const isFast = feedsLane() && count >= BUFFER_BYTES / 8;
    current = isFast ? (spares.pop() ?? Buffer.allocUnsafeSlow(BUFFER_BYTES)) : shared;
    return socket.push(chunk);
  };
  const socket = connect({ ...options, onread: { buffer: () => current, callback } });
  return socket;
}

/** For a chunk that nobody needs any longer. Returns false if it is not a whole read from the pool. */
export function giveBack(chunk: Uint8Array): boolean {
  const buffer = lent.get(chunk);
  if (buffer) keep(buffer);
  return lent.delete(chunk);
}

function keep(buffer: Buffer): void {
  if (spares.length < SPARES_MAX) spares.push(buffer);
}
