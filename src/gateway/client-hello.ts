import { type Duplex, Readable } from 'node:stream';
import { getExtensionData, readTlsClientHello } from 'read-tls-client-hello';
import { within } from '../base/async.js';
import { KiB, SECOND_MS } from '../base/units.js';
import { normalHost } from '../protocol/hosts.js';

const HANDSHAKE = 0x16;
const HEADER_BYTES = 5;
const SERVER_NAME = 0;

/** Twice what browsers send. Parsing a longer one could hold the daemon up. */
const HELLO_BYTES_MAX = 4 * KiB;
const HELLO_MS_MAX = 10 * SECOND_MS;

/** How a program begins a connection. A `tls` beginning that `isSound` has at most one name, which is `host`. */
export type Beginning = { kind: 'tls'; isSound: boolean; host?: string } | { kind: 'other' };

/** The next bytes, which stay in the stream. There are fewer only if it has ended. */
function peek(stream: Duplex, count: number): Promise<Buffer> {
  const events = ['readable', 'end', 'close'];
  return new Promise((resolve) => {
    const look = () => {
      const bytes: Buffer | null = stream.read(count);
      if (!bytes && !stream.destroyed && !stream.readableEnded) return;
      for (const event of events) stream.off(event, look);
      if (bytes) stream.unshift(bytes);
      resolve(bytes ?? Buffer.alloc(0));
    };
    for (const event of events) stream.on(event, look);
    look();
  });
}

async function helloOf(stream: Duplex): Promise<Beginning> {
  const length = (await peek(stream, HEADER_BYTES)).readUInt16BE(3);
  if (length > HELLO_BYTES_MAX) return { kind: 'tls', isSound: false };
  const hello = await readTlsClientHello(
    Readable.from(await peek(stream, HEADER_BYTES + length), { objectMode: false }),
  );
  const names = hello.extensions.filter(({ id }) => id === SERVER_NAME).length;
  const host = normalHost(getExtensionData(hello, SERVER_NAME)?.serverName ?? '');
  return { kind: 'tls', isSound: names === (host ? 1 : 0), host };
}

/** Waits for the program's first bytes, and leaves them in the stream. */
export async function beginningOf(stream: Duplex): Promise<Beginning> {
  if ((await peek(stream, 1))[0] !== HANDSHAKE) return { kind: 'other' };
  const unsound = (): Beginning => ({ kind: 'tls', isSound: false });
  return within(HELLO_MS_MAX, helloOf(stream).catch(unsound), unsound);
}
