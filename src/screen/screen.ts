import { randomUUID } from 'node:crypto';
import { abortable, onAbort } from '../base/async.js';
import { askDesktop, type DesktopCall, pinTarget } from '../computers/link/calls.js';
import type { Desktop } from '../computers/link/desktops.js';
import { checkRevision } from '../fence/fence.js';
import type { ItemSink, Operation } from '../fence/operation.js';
import { ComputerError, invalidField } from '../protocol/errors.js';
import type { Rectangle, Size } from '../protocol/fields.js';
import type { Capture, CaptureOptions, Frame, WatchOptions } from '../protocol/methods/screen.js';
import type { WindowInfo } from '../protocol/methods/window.js';
import { widthInside } from '../protocol/sizes.js';
import { targetOf } from '../wire/calls.js';
import { unseenDialog } from '../wire/dialogs.js';
import { area, contains } from '../wire/rectangles.js';
import { Broadcast } from './broadcast.js';
import { mediaTypeOf } from './encoder.js';
import { Foresight } from './foresight.js';
import { Mirror } from './mirror.js';
import { PointerFeed } from './pointer-feed.js';

const THUMBNAIL_QUALITY = 75;

/** `prefix` is where the options are in the call's parameters. */
export function checkCapture(size: Size, { region, window, fit, scale }: CaptureOptions, prefix = ''): void {
  if (region && window) throw invalidField(`${prefix}region`, 'does not go with window');
  if (fit && scale) throw invalidField(`${prefix}fit`, 'does not go with scale');
  if (region && !contains(size, region))
    throw invalidField(`${prefix}region`, `is not inside the ${size.width}x${size.height} screen`);
}

function widthOf(region: Size, { fit, scale = 1, maxWidth = Infinity }: CaptureOptions): number {
  return Math.max(1, Math.min(fit ? widthInside(region, fit) : Math.round(region.width * scale), maxWidth));
}

function visiblePart(size: Size, window: WindowInfo | undefined): Rectangle {
  const [x, y] = [Math.max(0, window?.x ?? 0), Math.max(0, window?.y ?? 0)];
  const width = window ? Math.min(size.width, window.x + window.width) - x : 0;
  const height = window ? Math.min(size.height, window.y + window.height) - y : 0;
  if (width > 0 && height > 0) return { x, y, width, height };
  throw new ComputerError('not-found', 'No window on the screen has the focus.');
}

/** One desktop's pixels. A Screen ends with its desktop, so no pixel of an old backend or display can be served. */
export class Screen {
  readonly pointer: PointerFeed;
  readonly mirror: Mirror;
  readonly foresight: Foresight;
  readonly #broadcasts = new Map<string, Broadcast>();

  constructor(desktop: Desktop) {
    this.mirror = new Mirror(desktop);
    this.foresight = new Foresight(this.mirror);
    this.pointer = new PointerFeed(desktop);
  }

  async capture(call: DesktopCall, options: CaptureOptions): Promise<Capture> {
    const { size, tenant } = this.mirror.desktop;
    const { operation } = call;
    const { signal } = operation;
    checkCapture(size, options);

    operation.step = 'reading the screen';
    const focused = () => askDesktop(call, 'window.focused', {});
    const pointer = options.cursor ? askDesktop(call, 'screen.cursor', {}) : undefined;
    const [found, drawn, { target, dialogs }] = await abortable(
      Promise.all([options.window ? focused() : undefined, pointer, this.mirror.refresh()]),
      signal,
    );
    const capturedAt = new Date().toISOString();
    const region = options.window
      ? visiblePart(size, found?.focus?.window)
      : (options.region ?? { x: 0, y: 0, ...size });
    const width = widthOf(region, options);

    operation.step = 'encoding the image';
    const view = { ...options, region, width, cursor: drawn?.cursor };
    const encoded = await abortable(this.mirror.encode(view), signal);
    if (!call.byHuman && !options.cursor && area(region) === area(size)) this.foresight.noteCapture(view);
    if (found) {
      for (const later of [target, targetOf(await focused())])
        checkRevision({ target: targetOf(found) }, { target: later });
    }
    const revision = pinTarget(call, target, randomUUID());
    const { dialogCounts } = call.desktop;
    const seen = dialogCounts.lastOf(call.callerId);
    const dialog = call.byHuman ? undefined : unseenDialog(dialogs, seen ?? dialogs.count);
    // A capture of a region may miss a dialog, so it does not count as having seen the dialogs.
    const isPartial = options.region !== undefined && area(region) < area(size) && seen !== undefined;
    if (!call.byHuman && !isPartial) dialogCounts.note(call.callerId, dialogs.count);
    return {
      ...encoded,
      mediaType: mediaTypeOf(options.format),
      region,
      display: tenant.display,
      capturedAt,
      revision,
      newDialog: dialog?.title,
    };
  }

  async thumbnail(maxWidth: number, signal: AbortSignal): Promise<Uint8Array> {
    const { size } = this.mirror.desktop;
    await abortable(this.mirror.refresh(), signal);
    const view = {
      region: { x: 0, y: 0, ...size },
      width: Math.min(maxWidth, size.width),
      format: 'jpeg',
      quality: THUMBNAIL_QUALITY,
    } as const;
    return (await this.mirror.encode(view)).bytes;
  }

  /** Runs `work`, and also tells whether the last frame that it has pulled differs from the screen before it. */
  async comparing<T>({ signal }: Operation, work: () => Promise<T>): Promise<T & { changed: boolean }> {
    await abortable(this.mirror.refresh(), signal);
    const hasChanged = this.mirror.frame.mark();
    const result = await work().catch((error: unknown) => {
      hasChanged().catch(() => {});
      throw error;
    });
    return { ...result, changed: await hasChanged() };
  }

  watch(
    operation: Operation,
    { format, quality, maxFps, motionQuality }: WatchOptions,
    sink: ItemSink<Frame>,
  ): Promise<never> {
    const key = [format, quality, maxFps, motionQuality].join();
    let broadcast = this.#broadcasts.get(key);
    if (!broadcast) {
      broadcast = new Broadcast(this.mirror, { format, quality, maxFps, motionQuality });
      this.#broadcasts.set(key, broadcast);
      onAbort(broadcast.over, () => this.#broadcasts.delete(key));
    }
    return broadcast.serve(sink, operation.signal);
  }
}
