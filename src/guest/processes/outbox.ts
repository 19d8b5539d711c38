import { Mutex } from '../../base/async.js';
import { ByteSink } from '../../base/byte-sink.js';
import { KiB } from '../../base/units.js';
import type { OutputChunk } from '../../protocol/methods/exec.js';

const ITEM_BYTES_MAX = 256 * KiB;

type Stream = OutputChunk['stream'];
export type Emit = (chunk: OutputChunk & { keptBytes?: number }) => Promise<void>;

/** Buffers a command's output while the command runs. That is done here because all Users share the daemon's memory. */
export class Outbox {
  readonly #emit: Emit;
  readonly #isLive: boolean;
  readonly #kept = { stdout: new ByteSink(), stderr: new ByteSink() };
  /** While the host is slow, live output gathers in one buffer, however small its pieces are. */
  readonly #waiting = { stdout: new ByteSink(), stderr: new ByteSink() };
  readonly #sending = new Mutex();

  constructor(emit: Emit, isLive = false) {
    this.#emit = emit;
    this.#isLive = isLive;
  }

  add(stream: Stream, bytes: Uint8Array): void {
    this.#kept[stream].append(bytes);
    if (!this.#isLive) return;
    const waiting = this.#waiting[stream];
    // If the channel has closed, the call's signal says so.
    if (waiting.length === 0) this.#sending.run(() => this.#send(stream, waiting.take())).catch(() => {});
    waiting.append(bytes);
  }

  finish(): Promise<void> {
    const keptBytes = this.#kept.stdout.length + this.#kept.stderr.length;
    return this.#sending.run(async () => {
      for (const stream of ['stdout', 'stderr'] as const)
        await this.#send(stream, this.#kept[stream].take(), keptBytes);
    });
  }

  async #send(stream: Stream, bytes: Uint8Array, keptBytes?: number): Promise<void> {
    for (let at = 0; at < bytes.length; at += ITEM_BYTES_MAX)
      await this.#emit({ stream, bytes: bytes.subarray(at, at + ITEM_BYTES_MAX), keptBytes });
  }
}
