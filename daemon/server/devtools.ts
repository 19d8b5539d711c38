import type { WebSocket } from 'ws';
import type { Release } from '../../src/access/byte-budget.js';
import type { Principal } from '../../src/access/tokens.js';
import { Condition } from '../../src/base/async.js';
import { type ItemSink, Operation } from '../../src/fence/operation.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { SOCKET_BACKLOG_BYTES_MAX, UPLOAD_CHUNK_BYTES_MAX } from '../../src/protocol/limits.js';
import { MESSAGE_END, messageSplitter } from '../../src/wire/devtools.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import type { Backpressure } from './backpressure.js';

export const DEVTOOLS_PATH = '/v1/devtools';

/** The close code when the fence voids the connection or the browser exits. The close reason says which. */
const CLOSE_ENDED = 4409;

interface Upgrade {
  principal: Principal;
  query: URLSearchParams;
  /** Resolves when the client has gone. */
  left: Promise<unknown>;
  /** Completes the handshake. */
  accept(onOpen: (socket: WebSocket, backpressure: Backpressure) => void): void;
}

/**
 * Serves `browser.devtools` as the plain WebSocket that Playwright and Puppeteer expect. It rejects if the call is
 * refused before the handshake, so that the client gets an HTTP status.
 */
export async function serveDevtools(
  dispatcher: Dispatcher,
  { principal, query, left, accept }: Upgrade,
): Promise<void> {
  const operation = new Operation();
  const changed = new Condition();
  const inbox: Buffer[] = [];
  const releases: Release[] = [];
  let socket: WebSocket | undefined;
  let backpressure: Backpressure | undefined;
  const readOn = (count: number) => {
    for (const release of releases.splice(0, count)) release();
    backpressure?.hold(false);
  };
  void left.then(() => operation.abort(new ComputerError('aborted', 'The connection was closed.')));

  const toClient = messageSplitter((message) => socket?.send(message, { binary: false }, () => changed.notify()));
  const onOpen = (opened: WebSocket, reading: Backpressure) => {
    backpressure = reading;
    socket = opened
      .on('error', () => {})
      .on('message', (message: Buffer) => {
        inbox.push(message);
        releases.push(reading.noteMessage(message.length));
        reading.hold(true);
        changed.notify();
      });
  };
  const sink: ItemSink<unknown> = {
    ready: () => changed.until(() => (socket?.bufferedAmount ?? 0) <= SOCKET_BACKLOG_BYTES_MAX, operation.signal),
    send: (item) => (socket ? toClient((item as { bytes: Uint8Array }).bytes) : accept(onOpen)),
  };
  async function* upload() {
    for (;;) {
      await changed.until(() => inbox.length > 0, operation.signal);
      const count = inbox.length;
      const bytes = Buffer.concat(inbox.splice(0).flatMap((message) => [message, MESSAGE_END]));
      for (let at = 0; at < bytes.length; at += UPLOAD_CHUNK_BYTES_MAX)
        yield bytes.subarray(at, at + UPLOAD_CHUNK_BYTES_MAX);
      readOn(count);
    }
  }

  const params = { ...Object.fromEntries(query), upload: true };
  try {
    await dispatcher.dispatch({ principal, method: 'browser.devtools', params, operation, sink, upload: upload() });
    socket?.close();
  } catch (thrown) {
    if (!socket) throw thrown;
    const { code, reason } = ComputerError.from(thrown);
    socket.close(CLOSE_ENDED, reason?.replace(/\W/g, '_') ?? code);
  } finally {
    socket?.removeAllListeners('message');
    readOn(Infinity);
  }
}
