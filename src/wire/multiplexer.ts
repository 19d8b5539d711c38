import type { Duplex } from 'node:stream';
import { ByteQueue, joined } from '../base/byte-queue.js';
import { TokenBucket } from '../base/token-bucket.js';
import { CALL_LIMITS, Channel, type ChannelLimits, FRAME_BYTES_MAX, FrameKind } from './channel.js';
import { noteBytesMoved } from './scavenge.js';

/** Payload length (32 bits), channel (32 bits) and kind (8 bits). */
const HEADER_BYTES = 9;

/** Copying a payload this small beside its header costs less than writing it apart. */
const COPIED_BYTES_MAX = 1024;
const NOTHING = new Uint8Array();

/** The host stops reading from a guest that sends more, so that a flood of tiny frames starves no other Computer. */
const FRAMES_PER_SECOND_MAX = 30_000;

/**
 * Many channels on one byte stream. Only the host opens channels, so a guest cannot make the host buffer unasked data.
 */
export class Multiplexer {
  readonly #stream: Duplex;
  readonly #onChannel?: (channel: Channel) => void;
  readonly #channels = new Map<number, Channel>();
  readonly #received = new ByteQueue();
  readonly #ended = new AbortController();
  #header?: Buffer;
  #lastId = 0;
  #framesRead = 0;

  /** The side that passes `onChannel` accepts channels. */
  constructor(stream: Duplex, onChannel?: (channel: Channel) => void) {
    this.#stream = stream;
    this.#onChannel = onChannel;
    const bucket = onChannel ? undefined : new TokenBucket(FRAMES_PER_SECOND_MAX, FRAMES_PER_SECOND_MAX / 4);
    stream.on('data', (data: Buffer) => {
      try {
        this.#framesRead = 0;
        this.#read(data);
        const debtMs = bucket?.charge(this.#framesRead);
        if (!debtMs) return;
        stream.pause();
        setTimeout(() => stream.resume(), debtMs);
      } catch (error) {
        this.close(error);
      }
    });
    stream.on('error', (error) => this.close(error));
    stream.on('end', () => this.close());
    stream.on('close', () => this.close());
  }

  /** Aborts, with the cause, when the stream ends. */
  get ended(): AbortSignal {
    return this.#ended.signal;
  }

  open(limits = CALL_LIMITS): Channel {
    do this.#lastId = (this.#lastId + 1) >>> 0;
    while (this.#channels.has(this.#lastId));
    const channel = this.#add(this.#lastId, limits);
    if (this.ended.aborted) channel.close();
    else
      this.#write(this.#lastId, FrameKind.open, limits === CALL_LIMITS ? NOTHING : Buffer.from(JSON.stringify(limits)));
    return channel;
  }

  close(cause: unknown = new Error('The stream ended.')): void {
    if (this.ended.aborted) return;
    this.#ended.abort(cause);
    this.#stream.destroy();
    for (const channel of this.#channels.values()) channel.drop();
    this.#channels.clear();
  }

  #add(id: number, limits: ChannelLimits): Channel {
    const channel = new Channel((kind, payload = NOTHING) => {
      if (kind === FrameKind.close) this.#channels.delete(id);
      this.#write(id, kind, payload);
    }, limits);
    this.#channels.set(id, channel);
    return channel;
  }

  #write(id: number, kind: number, payload: Uint8Array): void {
    if (this.ended.aborted) return;
    const isSmall = payload.length <= COPIED_BYTES_MAX;
    const header = Buffer.allocUnsafe(HEADER_BYTES + (isSmall ? payload.length : 0));
    if (isSmall) header.set(payload, HEADER_BYTES);
    header.writeUInt32BE(payload.length, 0);
    header.writeUInt32BE(id, 4);
    header.writeUInt8(kind, 8);
    // All frames of one event-loop turn go in one write, since each write may wake several processes on its way through
    // the engine.
    if (!this.#stream.writableCorked) {
      this.#stream.cork();
      setImmediate(() => this.#stream.uncork());
    }
    this.#stream.write(header);
    if (!isSmall) this.#stream.write(payload);
    noteBytesMoved(payload.length);
  }

  #read(data: Buffer): void {
    noteBytesMoved(data.length);
    this.#received.push(data);
    while (!this.ended.aborted) {
      if (!this.#header && this.#received.length < HEADER_BYTES) return;
      const header = this.#header ?? this.#received.take(HEADER_BYTES);
      const length = header.readUInt32BE(0);
      if (length > FRAME_BYTES_MAX) throw new Error(`The peer announced a frame of ${length} bytes.`);
      this.#header = this.#received.length < length ? header : undefined;
      if (this.#header) return;
      this.#framesRead++;
      this.#route(header.readUInt32BE(4), header.readUInt8(8), this.#received.takePieces(length));
    }
  }

  #route(id: number, kind: number, payload: Buffer[]): void {
    if (kind === FrameKind.open) {
      if (!this.#onChannel || this.#channels.has(id)) throw new Error('The peer may not open this channel.');
      this.#onChannel(this.#add(id, payload.length > 0 ? JSON.parse(joined(payload).toString()) : CALL_LIMITS));
      return;
    }
    // Frames may still be on their way for a channel that this side has closed.
    this.#channels.get(id)?.accept(kind, payload);
    if (kind === FrameKind.close) this.#channels.delete(id);
  }
}
