/**
 * How a connection leaves a Computer. Only the daemon opens channels, so it keeps a few **tunnels** waiting. The guest
 * sends a `tunnelRequest` on one, and the daemon answers with a `tunnelAnswer`. The rest is the connection's bytes.
 */
import { Duplex } from 'node:stream';
import * as z from 'zod';
import { onAbort } from '../base/async.js';
import { type Channel, FRAME_BYTES_MAX } from './channel.js';
import type { LaneReader, LaneWriter } from './lanes.js';

/** In place of a call's name, this makes the channel a tunnel. */
export const TUNNEL = 'tunnel';

export const tunnelRequest = z.object({
  host: z.string().max(300),
  port: z.int().min(1).max(65_535),
  isBrowser: z.boolean().optional(),
  /** The guest's own number for it, by which the daemon asks for a lane. */
  id: z.int().optional(),
});
export type TunnelRequest = z.infer<typeof tunnelRequest>;

/** A refused tunnel opens too, and explains the refusal in the protocol that the program speaks. */
export const tunnelAnswer = z.object({ failure: z.string().optional() });

export const gatewaySettings = z.object({
  /** The placeholders of the secrets, by name. */
  variables: z.record(z.string(), z.string()),
  /** Certificates to trust beside the system's, as PEM. */
  authorities: z.array(z.string()),
  /** The ports to serve beside the usual ones, by the rule that names each. */
  rules: z.array(z.string()),
});
export type GatewaySettings = z.infer<typeof gatewaySettings>;

/** Told of the bytes that pass. They wait for the promise, if there is one. */
export type Meter = (bytes: number, direction: 'read' | 'written') => Promise<void> | undefined;

/** The rest of a channel as a connection. An empty message ends one direction, and closing before that breaks it. */
export function streamOf(
  channel: Channel,
  { meter, writer, reader }: { meter?: Meter; writer?: LaneWriter; reader?: LaneReader },
): Duplex {
  const receive = async () => {
    const pieces = await channel.receivePieces();
    const bytes = pieces.reduce((sum, { length }) => sum + length, 0);
    if (bytes === 0 && reader?.begin(stream, read)) return;
    await meter?.(bytes, 'read');
    for (const piece of bytes > 0 ? pieces : [null]) stream.push(piece);
  };
  const read = () => void (reader?.read() || receive().catch((error: Error) => stream.destroy(error)));
  const send = async (chunk: Buffer) => {
    await meter?.(chunk.length, 'written');
    if (writer && (await writer.write(chunk))) return;
    for (let at = 0; at < chunk.length; at += FRAME_BYTES_MAX)
      await channel.send(chunk.subarray(at, at + FRAME_BYTES_MAX));
  };
  // A peer may answer early and close. So a failed write is ignored, and reading finds out how the connection ended.
  const thenDone = (sent: Promise<void>, done: () => void) => void sent.then(done, () => done());
  const stream: Duplex = new Duplex({
    highWaterMark: FRAME_BYTES_MAX,
    read,
    write: (chunk, _, done) => thenDone(send(chunk), done),
    final(done) {
      writer?.close();
      thenDone(channel.send(new Uint8Array()), done);
    },
    destroy(error, done) {
      (writer ?? reader)?.close();
      channel.close();
      done(error);
    },
  });
  onAbort(channel.signal, () => writer?.close());
  onAbort(channel.signal, () => (stream.readableEnded ? stream.destroy() : stream.once('end', () => stream.destroy())));
  return stream.on('error', () => {});
}
