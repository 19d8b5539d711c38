import { Duplex } from 'node:stream';
import type Docker from 'dockerode';
import { LAST_WORDS } from '../common.js';

/** The stream (8 bits), padding, and the payload's length (32 bits). */
const HEADER_BYTES = 8;
const STDOUT = 1;

/**
 * Splits the engine's framing off an exec's output without copying it. docker-modem's `demuxStream` copies its whole
 * buffer for each chunk, which makes a large frame several times slower.
 */
export function demultiplexer(onPayload: (stream: number, payload: Buffer) => void): (data: Buffer) => void {
  const header = Buffer.alloc(HEADER_BYTES);
  let headerFilled = 0;
  let payloadLeft = 0;
  return (data) => {
    for (let at = 0; at < data.length; ) {
      if (payloadLeft > 0) {
        const payload = data.subarray(at, at + payloadLeft);
        at += payload.length;
        payloadLeft -= payload.length;
        onPayload(header.readUInt8(0), payload);
        continue;
      }
      const copied = data.copy(header, headerFilled, at);
      at += copied;
      headerFilled = (headerFilled + copied) % HEADER_BYTES;
      if (headerFilled === 0) payloadLeft = header.readUInt32BE(4);
    }
  };
}

/** An exec's stdin and stdout as one plain byte stream. */
export function execStream(socket: Duplex): Duplex {
  const stream = new Duplex({
    read: () => socket.resume(),
    writev(chunks, done) {
      socket.cork();
      for (const [index, { chunk }] of chunks.entries())
        socket.write(chunk, index === chunks.length - 1 ? done : undefined);
      socket.uncork();
    },
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });
  socket.on(
    'data',
    demultiplexer((source, payload) => {
      if (source === STDOUT && !stream.push(payload)) socket.pause();
    }),
  );
  socket.on('error', (error) => stream.destroy(error));
  socket.on('end', () => stream.push(null));
  socket.on('close', () => stream.push(null));
  return stream;
}

export async function lastLinesOf(container: Docker.Container): Promise<string> {
  const parts: Buffer[] = [];
  demultiplexer((_, payload) => parts.push(payload))(
    await container.logs({ stdout: true, stderr: true, tail: LAST_WORDS.lines }),
  );
  return Buffer.concat(parts).toString().trim().slice(-LAST_WORDS.characters);
}
