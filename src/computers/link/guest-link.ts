import type { Duplex } from 'node:stream';
import type { z } from 'zod';
import { delay, onAbort, within } from '../../base/async.js';
import { TokenBucket } from '../../base/token-bucket.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { bytes } from '../../protocol/fields.js';
import { encodeBinary } from '../../protocol/framing.js';
import {
  type CallItem,
  type CallName,
  type CallParams,
  type CallResult,
  type GuestCall,
  guestCalls,
} from '../../wire/calls.js';
import { type Channel, ChannelClosed, FRAME_BYTES_MAX } from '../../wire/channel.js';
import { TUNNEL } from '../../wire/gateway.js';
import { Multiplexer } from '../../wire/multiplexer.js';
import { decodeReply } from '../../wire/replies.js';

/** A cancelled call waits this long for the guest to say how far it got. */
const CANCEL_GRACE_MS = SECOND_MS;

/**
 * Each heartbeat wakes the engine and the Computer. So while no call is unanswered, only one in `QUIET_BEATS` is sent.
 */
const HEARTBEAT_MS = 5 * SECOND_MS;
const QUIET_BEATS = 6;

/** A guest that leaves a heartbeat unanswered for this long loses its link. */
const SILENCE_MS_MAX = 15 * SECOND_MS;

/**
 * If parsing a guest's answers takes more of each second than this, the guest waits, so other Computers get their turn.
 */
const PARSING_MS_PER_SECOND_MAX = 250;

interface CallOptions {
  signal?: AbortSignal;
  upload?: AsyncIterable<Uint8Array>;
}

type ConnectAgain = (dial: () => Promise<unknown>) => Promise<Duplex | undefined>;

/** Calls on one guest. Nothing that the guest sends is passed on unchecked. */
export class GuestLink {
  readonly #multiplexer: Multiplexer;
  #explain = async () => new ComputerError('provider-failure', 'The link to the guest has ended.');
  #explanation?: Promise<ComputerError>;
  #isSupervised = false;
  #unanswered = 0;
  #rests = 0;
  readonly #onResume: (() => void)[] = [];
  readonly #parsing = new TokenBucket(PARSING_MS_PER_SECOND_MAX, PARSING_MS_PER_SECOND_MAX);
  /** Gives a further socket to the same guest, as the provider's `connectDirectly` does. */
  readonly connectAgain?: ConnectAgain;
  #unpause?: () => void;

  constructor(stream: Duplex, connectAgain?: ConnectAgain) {
    this.connectAgain = connectAgain;
    this.#multiplexer = new Multiplexer(stream);
  }

  get ended(): AbortSignal {
    return this.#multiplexer.ended;
  }

  get isQuiet(): boolean {
    return this.#unanswered === 0;
  }

  get isResting(): boolean {
    return this.#unpause !== undefined;
  }

  /** Called before a pause. A paused guest cannot answer heartbeats, so none are sent. The next call runs `unpause`. */
  rest(unpause: () => void): void {
    this.#rests++;
    this.#unpause = unpause;
  }

  resume(): void {
    this.#unpause = undefined;
    for (const listener of this.#onResume) listener();
  }

  onResume(listener: () => void): void {
    this.#onResume.push(listener);
  }

  /** Starts the heartbeat. If the link breaks, calls fail with the error that `explain` resolves to. */
  supervise(explain: () => Promise<ComputerError>): void {
    this.#explain = explain;
    if (this.#isSupervised) return;
    this.#isSupervised = true;
    let beats = 0;
    const beat = () => {
      const rests = this.#rests;
      if (!this.isResting && (++beats % QUIET_BEATS === 0 || !this.isQuiet))
        within(SILENCE_MS_MAX, this.call('hello', {}), () => rests === this.#rests && this.break()).catch(this.break);
    };
    const heartbeat = setInterval(beat, HEARTBEAT_MS);
    onAbort(this.ended, () => {
      clearInterval(heartbeat);
      void this.whyEnded();
    });
  }

  whyEnded(): Promise<ComputerError> {
    this.#explanation ??= this.#explain();
    return this.#explanation;
  }

  /** Ends the link as if it had failed. */
  readonly break = (): void => this.#multiplexer.close();

  close(reason = new ComputerError('aborted', 'The link to the guest was closed.')): void {
    this.#explanation ??= Promise.resolve(reason);
    this.#multiplexer.close();
  }

  /** A channel that waits for a connection from the Computer. It neither resumes the guest nor prevents a pause. */
  openTunnel(windowBytes: number): Channel {
    const channel = this.#multiplexer.open({ windowBytes, messageBytesMax: FRAME_BYTES_MAX });
    channel.send(encodeBinary({ call: TUNNEL, params: {} })).catch(() => {});
    return channel;
  }

  async call<Name extends CallName>(
    name: Name,
    params: CallParams<Name>,
    { onItem, ...options }: CallOptions & { onItem?: (item: CallItem<Name>) => void | Promise<void> } = {},
  ): Promise<CallResult<Name>> {
    const exchange = this.stream(name, params, options);
    for (let next = await exchange.next(); ; next = await exchange.next()) {
      if (next.done) return next.value;
      try {
        await onItem?.(next.value);
      } catch (error) {
        // After a cancellation the loop goes on, since the guest's final reply says how far the call got.
        if (!options.signal?.aborted) await exchange.throw(error);
      }
    }
  }

  /** The call's items as they are asked for. The guest waits for a slow reader. */
  async *stream<Name extends CallName>(
    name: Name,
    params: CallParams<Name>,
    { signal, upload }: CallOptions = {},
  ): AsyncGenerator<CallItem<Name>, CallResult<Name>> {
    signal?.throwIfAborted();
    const declared: GuestCall = guestCalls[name];
    const channel = this.#multiplexer.open();
    const weight = declared.standing ? 0 : 1;
    this.#unanswered += weight;
    this.#unpause?.();
    let uploadFailure: unknown;
    let grace: NodeJS.Timeout | undefined;
    const stop = onAbort(signal, () => {
      channel.cancel();
      grace = setTimeout(() => channel.close(), CANCEL_GRACE_MS);
    });
    try {
      // Sending and receiving go on side by side: the guest may answer before the upload ends, or as it goes.
      send(channel, encodeBinary({ call: name, params }), upload).catch((error: unknown) => {
        if (error instanceof ChannelClosed || signal?.aborted) return;
        uploadFailure = error;
        channel.close();
      });
      for (;;) {
        const message = await channel.receive();
        const debtMs = this.#parsing.charge(0);
        if (debtMs > 0) await delay(debtMs);
        const startedAt = performance.now();
        const { item, result, error } = trust(name, () => decodeReply(message));
        this.#parsing.charge(performance.now() - startedAt);
        if (error) throw ComputerError.fromBody(error);
        if (result !== undefined) return trust(name, () => declared.result.parse(result)) as CallResult<Name>;
        if (signal?.aborted) continue;
        const isSound = declared.item === bytes && item instanceof Uint8Array;
        yield (isSound ? item : trust(name, () => (declared.item as z.ZodType).parse(item))) as CallItem<Name>;
      }
    } catch (error) {
      if (!(error instanceof ChannelClosed)) throw error;
      signal?.throwIfAborted();
      if (uploadFailure) throw uploadFailure;
      throw this.ended.aborted ? await this.whyEnded() : unintelligible(name, error);
    } finally {
      this.#unanswered -= weight;
      stop();
      clearTimeout(grace);
      channel.close();
    }
  }
}

async function send(channel: Channel, request: Uint8Array, upload?: AsyncIterable<Uint8Array>): Promise<void> {
  await channel.send(request);
  if (!upload) return;
  for await (const chunk of upload) if (chunk.length > 0) await channel.send(chunk);
  await channel.send(new Uint8Array());
}

/** Runs a check of something that the guest sent, and blames the guest if it throws. */
export function trust<T>(name: CallName, check: () => T): T {
  try {
    return check();
  } catch (cause) {
    throw unintelligible(name, cause);
  }
}

export function unintelligible(name: CallName, cause?: unknown): ComputerError {
  return new ComputerError('provider-failure', `The guest's answer to ${name} is not valid.`, { cause });
}
