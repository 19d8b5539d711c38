import { Mutex } from '../../base/async.js';
import type { RecordedFrame } from '../../protocol/methods/timeline.js';
import { drawFrame } from '../shared/images.js';

/** Resolves to undefined if the frame is no longer kept. `since` is the frame that is on the canvas. */
export type FrameSource = (id: number, since?: number) => Promise<RecordedFrame | undefined>;

/** Draws recorded frames on a canvas. While one is loading, only the latest wish is kept, so scrubbing queues nothing. */
export class Projector {
  readonly canvas = document.createElement('canvas');
  readonly #source: FrameSource;
  readonly #draws = new Mutex();
  #shown?: number;

  constructor(source: FrameSource) {
    this.#source = source;
  }

  /** Resolves to whether the frame is on the canvas. */
  show(id: number, signal: AbortSignal): Promise<boolean> {
    return this.#draws.run(async () => {
      signal.throwIfAborted();
      if (id === this.#shown) return true;
      const frame = await this.#source(id, this.#shown);
      if (!frame) return false;
      await drawFrame(this.canvas, frame);
      this.#shown = id;
      return true;
    });
  }
}
