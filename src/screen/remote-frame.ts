import { Worker } from 'node:worker_threads';
import { onAbort } from '../base/async.js';
import type { Rectangle, Size } from '../protocol/fields.js';
import { invalidated } from '../protocol/revision.js';
import type { Answer, Order, Orders } from './pixel-thread.js';
import type { Patch, Picture } from './shadow-frame.js';

/** Its garbage is large buffers outside the heap, which only a scavenge frees. A small young space has those come often. */
const LIMITS = { maxYoungGenerationSizeMb: 2 };

type Argument<Name extends keyof Orders> = Parameters<Orders[Name]>[0];

const waiting = new Map<number, (answer: Answer) => void>();
let thread: Worker | undefined;
let lastNumber = 0;

/** One thread serves all displays. Starting it takes a while, so a daemon does that before its first capture. */
export function pixelThread(): Worker {
  if (thread) return thread;
  thread = new Worker(new URL('pixel-thread.js', import.meta.url), { resourceLimits: LIMITS });
  thread.on('message', (answer: Answer) => {
    waiting.get(answer.ticket)?.(answer);
    waiting.delete(answer.ticket);
  });
  thread.unref();
  return thread;
}

/** A shadow frame on the pixel thread. Each order sees the frame as the orders before it have left it. */
export class RemoteFrame {
  readonly #id = ++lastNumber;
  readonly #ended: AbortSignal;
  #untold?: Size;

  constructor(size: Size, ended: AbortSignal) {
    this.#ended = ended;
    this.#untold = size;
    onAbort(ended, () => this.#untold ?? this.#post('close', undefined));
  }

  tell<Name extends keyof Orders>(name: Name, argument: Argument<Name>): void {
    if (!this.#ended.aborted) this.#post(name, argument);
  }

  /** The runs are a view of a message, all of which posting them would copy. A guest may pad that to any size. */
  add(patch: Patch): void {
    const runs = new Uint8Array(patch.runs);
    if (!this.#ended.aborted) this.#post('add', { ...patch, runs }, undefined, [runs.buffer]);
  }

  ask<Name extends keyof Orders>(name: Name, argument: Argument<Name>): Promise<Awaited<ReturnType<Orders[Name]>>> {
    return new Promise((resolve, reject) => {
      if (this.#ended.aborted) return reject(invalidated('displayId'));
      const ticket = ++lastNumber;
      waiting.set(ticket, ({ value, failure }) => (failure ? reject(new Error(failure)) : resolve(value as never)));
      this.#post(name, argument, ticket);
    });
  }

  async crop(region: Rectangle): Promise<Picture> {
    const { buffer, byteOffset, length } = await this.ask('crop', region);
    return { pixels: Buffer.from(buffer, byteOffset, length), width: region.width, height: region.height };
  }

  /** Remembers the frame as it is. The function must be called, once, and tells whether more than a caret differs then. */
  mark(): () => Promise<boolean> {
    const markId = ++lastNumber;
    this.tell('mark', markId);
    return () => this.ask('hasChanged', markId);
  }

  #post(name: keyof Orders, argument: unknown, ticket?: number, moved: ArrayBuffer[] = []): void {
    pixelThread().postMessage({ id: this.#id, size: this.#untold, name, argument, ticket } satisfies Order, moved);
    this.#untold = undefined;
  }
}
