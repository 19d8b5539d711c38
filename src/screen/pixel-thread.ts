/** The thread that holds every display's shadow frame, and does the work on its pixels. It takes its orders in sequence. */
import { parentPort } from 'node:worker_threads';
import { messageOf } from '../protocol/errors.js';
import type { Rectangle, Size } from '../protocol/fields.js';
import { BandedPng } from './banded-png.js';
import { type Patch, ShadowFrame } from './shadow-frame.js';

const displays = new Map<number, ReturnType<typeof displayOf>>();

function displayOf(id: number, size: Size) {
  const frame = new ShadowFrame(size);
  const png = new BandedPng(frame, size);
  const marks = new Map<number, () => boolean>();
  const begin = () => ({ update: frame.update(), differences: [] as Rectangle[], failure: undefined as unknown });
  let pull = begin();
  return {
    add(patch: Patch) {
      try {
        const difference = pull.update.add(patch);
        if (difference) pull.differences.push(difference);
      } catch (error) {
        pull.failure ??= error;
      }
    },
    /** Fails if a patch was not valid. After a failure or any difference, `end` must follow. */
    differences(_?: undefined) {
      if (pull.failure) throw pull.failure;
      return pull.differences;
    },
    end(isWhole: boolean) {
      if (isWhole) for (const region of pull.update.commit()) png.invalidate(region);
      pull = begin();
    },
    crop: (region: Rectangle): Uint8Array => frame.crop(region).pixels,
    png: async (_?: undefined) => (await png.encode()).bytes,
    mark: (markId: number) => void marks.set(markId, frame.mark()),
    hasChanged(markId: number) {
      const hasChanged = marks.get(markId)?.() ?? false;
      marks.delete(markId);
      return hasChanged;
    },
    close: (_?: undefined) => void displays.delete(id),
  };
}

export type Orders = ReturnType<typeof displayOf>;

export interface Order {
  id: number;
  /** Comes with a display's first order. */
  size?: Size;
  name: keyof Orders;
  argument: unknown;
  /** Absent if no answer is wanted. */
  ticket?: number;
}

export interface Answer {
  ticket: number;
  value?: unknown;
  failure?: string;
}

parentPort?.on('message', async ({ id, size, name, argument, ticket }: Order) => {
  if (size) displays.set(id, displayOf(id, size));
  try {
    const value: unknown = await displays.get(id)?.[name](argument as never);
    const isOwn = value instanceof Uint8Array && value.length === value.buffer.byteLength;
    if (ticket) parentPort?.postMessage({ ticket, value }, isOwn ? [value.buffer as ArrayBuffer] : []);
  } catch (error) {
    if (!ticket) throw error;
    parentPort?.postMessage({ ticket, failure: messageOf(error) });
  }
});
