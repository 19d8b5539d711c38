/**
 * A **lane** is a socket of its own for one large download. Its bytes need no frames and no credit, and hold up no call. The
 * daemon asks the guest for it with `gateway.lane`. Once that has been answered, the tunnel's next empty message means: read
 * the lane to its end, and then go on here. So it is still the tunnel that tells an orderly end from a break.
 */
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import type { Duplex, Readable, Writable } from 'node:stream';
import { within } from '../base/async.js';
import { KiB, MiB, SECOND_MS } from '../base/units.js';
import type { Channel } from './channel.js';
import { DIRECT_SOCKET } from './guest.js';
import { giveBack } from './pooled-reads.js';
import { noteBytesMoved } from './scavenge.js';

/** A lane takes a few milliseconds to open, so a connection first has to carry this much. */
const UNTIL_LANE_BYTES = 4 * MiB;

const TOKEN_MS_MAX = SECOND_MS;

const READ_BYTES = { most: 256 * KiB, least: 32 * KiB };

/** Never rejects. The guest may have answered even if no socket has come of it. Undefined means: try again later. */
export type OpenLane = () => Promise<{ isAnswered: boolean; socket?: Duplex } | undefined>;

/** Any program in the Computer could connect in the guest's place. So the guest first sends what only it was told. */
export async function hasSent(socket: Duplex, token: string): Promise<boolean> {
  const first = once(socket, 'data').then(([bytes]) => socket.pause() && String(bytes));
  return (await within(TOKEN_MS_MAX, first, () => undefined).catch(() => undefined)) === token;
}

/** The daemon's end. */
export class LaneWriter {
  readonly #channel: Channel;
  readonly #open: OpenLane;
  #socket?: Duplex;
  #untilLaneBytes = UNTIL_LANE_BYTES;
  #isClosed = false;

  constructor(channel: Channel, open: OpenLane) {
    this.#channel = channel;
    this.#open = open;
  }

  get hasLane(): boolean {
    return this.#socket !== undefined;
  }

  /** Resolves to false if the chunk is to go by the tunnel. */
  async write(chunk: Buffer): Promise<boolean> {
    this.#untilLaneBytes -= chunk.length;
    if (this.#untilLaneBytes < 0) await this.#change();
    const socket = this.#socket;
    if (!socket) return false;
    // After a gap, the tunnel must not end as if all had arrived.
    if (await new Promise((resolve) => socket.write(chunk, resolve))) this.#channel.close();
    else if (!giveBack(chunk)) noteBytesMoved(chunk.length);
    return true;
  }

  /** What has been written still arrives. */
  close(): void {
    this.#isClosed = true;
    this.#socket?.destroy();
  }

  async #change(): Promise<void> {
    const opened = await this.#open();
    this.#untilLaneBytes = opened ? Infinity : UNTIL_LANE_BYTES;
    this.#socket = opened?.socket;
    if (this.#isClosed) this.close();
    if (opened?.isAnswered) await this.#channel.send(new Uint8Array());
  }
}

/** The guest's end. It reads into one buffer again and again, for as long as `sink` takes each piece at once. */
export class LaneReader {
  readonly #sink?: Writable;
  #socket?: Socket;
  #stream?: Readable;
  #free = Buffer.alloc(0);
  #isWanted = false;

  /** `sink` is the socket that the tunnel is piped to, if it is piped to one. */
  constructor(sink?: Writable) {
    this.#sink = sink;
  }

  async connect(token: string): Promise<void> {
    const onread = { buffer: () => this.#nextBuffer(), callback: (count: number) => this.#pass(count) };
    const socket = connect({ path: DIRECT_SOCKET, onread }).pause();
    await once(
      socket.on('error', () => {}),
      'connect',
    );
    socket.write(token);
    this.#socket = socket;
  }

  /** For an empty message. Returns false if that is the tunnel's end. `goOn` reads the tunnel's next message. */
  begin(stream: Readable, goOn: () => void): boolean {
    const socket = this.#socket;
    if (!socket) return false;
    const finish = () => {
      this.#socket = this.#stream = undefined;
      // A lane that the daemon has turned away may end in an error, but has carried nothing.
      if (!socket.readableEnded && socket.bytesRead > 0) stream.destroy(new Error('The lane has broken.'));
      else if (this.#isWanted) goOn();
    };
    this.#stream = stream;
    this.read();
    if (socket.closed) finish();
    else socket.once('close', finish);
    return true;
  }

  /** Asks for more. Returns false if the tunnel is to be read instead. */
  read(): boolean {
    this.#isWanted = true;
    return this.#stream !== undefined && this.#socket?.resume() !== undefined;
  }

  close(): void {
    this.#socket?.destroy();
  }

  #nextBuffer(): Buffer {
    if (this.#free.length < READ_BYTES.least) this.#free = Buffer.allocUnsafe(READ_BYTES.most);
    return this.#free;
  }

  #pass(count: number): boolean {
    this.#isWanted = false;
    const hasRoom = this.#stream?.push(this.#free.subarray(0, count)) ?? false;
    if (this.#stream?.readableLength !== 0 || this.#sink?.writableLength !== 0) {
      this.#free = this.#free.subarray(count);
      noteBytesMoved(count);
    }
    return hasRoom;
  }
}
