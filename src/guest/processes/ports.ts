import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { addAbortSignal, pipeline } from 'node:stream';
import { ComputerError, codeOf } from '../../protocol/errors.js';
import type { Handlers } from '../server.js';

/** A server told to listen on `localhost` may have chosen either address. */
const LOOPBACKS = ['127.0.0.1', '::1'];

async function connectToLoopback(port: number): Promise<Socket> {
  for (const host of LOOPBACKS) {
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true });
    if (await once(socket, 'connect').catch(() => undefined)) return socket;
  }
  throw new ComputerError('not-found', `Nothing listens on port ${port} of the Computer.`, { retryable: true });
}

export const openPort: Handlers['port.open'] = async ({ port }, { emit, upload, signal }) => {
  const socket = addAbortSignal(signal, await connectToLoopback(port));
  // A failure in either direction destroys the socket, which makes the read loop below throw.
  pipeline(
    upload,
    socket.on('error', () => {}),
    () => {},
  );
  try {
    await emit(new Uint8Array());
    for await (const chunk of socket) await emit(chunk);
    return {};
  } catch (error) {
    throw new ComputerError('aborted', `The connection to port ${port} broke (${codeOf(error)}).`);
  } finally {
    socket.destroy();
  }
};
