import type { Desktop } from '../computers/desktops.js';
import type { ItemSink, Operation } from '../fence/operation.js';
import { abortable, onAbort } from '../protocol/async.js';
import { invalidField } from '../protocol/errors.js';
import type { Rectangle, Size } from '../protocol/fields.js';
import type { Capture, CaptureOptions, Frame, WatchOptions } from '../protocol/methods/screen.js';
import { contains } from '../wire/rectangles.js';
import { Broadcast } from './broadcast.js';
import { mediaTypeOf } from './encoder.js';
import { Mirror } from './mirror.js';

const screens = new WeakMap<Desktop, Screen>();

/** A desktop's screen lives exactly as long as the desktop, so no pixel of an old backend or display can be served. */
export function screenOf(desktop: Desktop): Screen {
  const screen = screens.get(desktop) ?? new Screen(desktop);
  screens.set(desktop, screen);
  return screen;
}

/** The part of the screen that a capture shows. */
export function regionOf(size: Size, region: Rectangle | undefined, field = 'region'): Rectangle {
  if (region && !contains(size, region))
    throw invalidField(field, `is not inside the ${size.width}x${size.height} screen`);
  return region ?? { x: 0, y: 0, ...size };
}

class Screen {
  readonly #mirror: Mirror;
  readonly #broadcasts = new Map<string, Broadcast>();

  constructor(desktop: Desktop) {
    this.#mirror = new Mirror(desktop);
  }

  async capture(operation: Operation, options: CaptureOptions): Promise<Omit<Capture, 'revision'>> {
    const { link, displayId, size, tenant } = this.#mirror.desktop;
    const { signal } = operation;
    const region = regionOf(size, options.region);
    const width = Math.max(1, Math.min(Math.round(region.width * (options.scale ?? 1)), options.maxWidth ?? Infinity));

    operation.step = 'reading the screen';
    const pointer = options.cursor ? link.call('screen.cursor', { displayId }, { signal }) : undefined;
    const [found] = await abortable(Promise.all([pointer, this.#mirror.refresh()]), signal);
    const capturedAt = new Date().toISOString();

    operation.step = 'encoding the image';
    const encoded = await abortable(this.#mirror.encode({ ...options, region, width, cursor: found?.cursor }), signal);
    return { ...encoded, mediaType: mediaTypeOf(options.format), display: tenant.display, capturedAt };
  }

  watch(operation: Operation, { format, quality, maxFps }: WatchOptions, sink: ItemSink<Frame>): Promise<never> {
    const key = [format, quality, maxFps].join();
    let broadcast = this.#broadcasts.get(key);
    if (!broadcast) {
      broadcast = new Broadcast(this.#mirror, { format, quality, maxFps });
      this.#broadcasts.set(key, broadcast);
      onAbort(broadcast.over, () => this.#broadcasts.delete(key));
    }
    return broadcast.serve(sink, operation.signal);
  }
}
