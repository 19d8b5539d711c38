import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { TLSSocket } from 'node:tls';

/** Ends a connection so that its peer sees an error, and cannot take what it has for all that there was. */
export function reset(connection: Duplex): void {
  const isTcp = connection instanceof Socket && !(connection instanceof TLSSocket);
  if (isTcp && !connection.destroyed && !connection.writableEnded) connection.resetAndDestroy();
  else connection.destroy();
}

/** Passes one direction on, with back-pressure, and with its end: an orderly one as such, and any other as a reset. */
export function forward(from: Duplex, to: Duplex): void {
  const onClose = () => (from.readableEnded ? to.end(() => to.destroy()) : reset(to));
  from.on('error', () => {}).pipe(to.on('error', () => {}));
  if (from.destroyed) onClose();
  else from.once('close', onClose);
}

export function splice(one: Duplex, other: Duplex): void {
  forward(one, other);
  forward(other, one);
}
