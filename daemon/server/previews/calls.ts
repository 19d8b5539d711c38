/** A visitor's calls. They go through the dispatcher, so they are limited, fenced and revoked like any other. */
import type { ServerResponse } from 'node:http';
import { basename } from 'node:path/posix';
import { Duplex, PassThrough } from 'node:stream';
import contentDisposition from 'content-disposition';
import type { Principal } from '../../../src/access/tokens.js';
import { Condition, onAbort } from '../../../src/base/async.js';
import { type ItemSink, Operation } from '../../../src/fence/operation.js';
import { ComputerError } from '../../../src/protocol/errors.js';
import type { Result } from '../../../src/protocol/methods.js';
import type { Header } from '../../../src/wire/http-relay.js';
import type { Dispatcher, Request } from '../../dispatch/dispatcher.js';

export interface Visit {
  dispatcher: Dispatcher;
  principal: Principal;
  /** Aborts when the visitor has gone, or has been answered. */
  signal: AbortSignal;
}

const LEFT = new ComputerError('aborted', 'The visitor has gone.');

const NO_ITEMS: ItemSink<unknown> = { ready: () => undefined, send() {} };

const bytesOf = (item: unknown) => (item as { bytes: Uint8Array }).bytes;

function call(
  { dispatcher, principal, signal }: Visit,
  method: string,
  params: object,
  { sink = NO_ITEMS, upload }: Partial<Pick<Request, 'sink' | 'upload'>> = {},
): Promise<unknown> {
  const operation = new Operation();
  const stop = onAbort(signal, () => operation.abort(LEFT));
  const { userId, botId, forkId } = principal;
  return dispatcher
    .dispatch({ principal, method, params: { ...params, userId, botId, forkId }, operation, sink, upload })
    .finally(stop);
}

/** A connection to the port. Rejects with `not-found` if nothing listens there. */
export function connectTo(visit: Visit, port: number): Promise<Duplex> {
  const [upload, read] = [new PassThrough().on('error', () => {}), new Condition()];
  let [isOpen, hasRoom] = [false, true];
  const connection = new Duplex({
    read() {
      hasRoom = true;
      read.notify();
    },
    write: (chunk, _, done) => void upload.write(chunk, () => done()),
    final: (done) => void upload.end(() => done()),
  }).on('error', () => {});
  onAbort(visit.signal, () => upload.destroy());
  return new Promise((resolve, reject) => {
    const sink: ItemSink<unknown> = {
      ready: () => (hasRoom ? undefined : read.until(() => hasRoom, visit.signal)),
      send(item) {
        if (isOpen) hasRoom = connection.push(bytesOf(item));
        else resolve(connection);
        isOpen = true;
      },
    };
    call(visit, 'port.open', { port, upload: true }, { sink, upload }).then(
      () => connection.push(null),
      (error: Error) => (isOpen ? connection.destroy(error) : reject(error)),
    );
  });
}

export async function sizeOf(visit: Visit, path: string): Promise<number> {
  return ((await call(visit, 'file.read', { path, length: 0 })) as Result<'file.read'>).size;
}

/** Sends the file as an attachment, so that a browser saves it and runs none of it. */
export async function sendFile(
  visit: Visit,
  { path, size }: { path: string; size: number },
  response: ServerResponse,
  isolating: Header[],
): Promise<void> {
  const headers: Header[] = [
    ['Content-Type', 'application/octet-stream'],
    ['Content-Disposition', contentDisposition(basename(path))],
    ['Content-Length', String(size)],
    ['X-Content-Type-Options', 'nosniff'],
    ['Cache-Control', 'no-store'],
  ];
  // A file that has shrunk meanwhile then fails the download.
  response.strictContentLength = response.req.method !== 'HEAD';
  response.writeHead(200, [...headers, ...isolating].flat());
  const drained = new Condition();
  response.on('drain', () => drained.notify());
  const sink: ItemSink<unknown> = {
    ready: () =>
      response.writableNeedDrain ? drained.until(() => !response.writableNeedDrain, visit.signal) : undefined,
    send: (item) => void response.write(bytesOf(item)),
  };
  if (response.strictContentLength) await call(visit, 'file.read', { path, length: size, stream: true }, { sink });
  response.end();
}
