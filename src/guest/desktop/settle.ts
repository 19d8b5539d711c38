import { Condition, within } from '../../protocol/async.js';
import { isCaret } from '../../wire/rectangles.js';
import type { XConnection } from '../x/connection.js';

/** A screen on which nothing is drawn for this long after the input is taken not to react at all. */
const REACTION_MS_MAX = 250;

interface Settling {
  quietMs: number;
  timeoutMs: number;
  /** When the last event was injected. What was drawn before is not its effect. */
  inputAt: number;
  /** Resolves when the application has read the input. */
  inputRead(): Promise<unknown>;
}

export interface Drawing {
  /** Resolves to whether the screen came to rest in time. */
  settled(settling: Settling, signal: AbortSignal): Promise<boolean>;
  stop(): void;
}

/** Notes when anything but a caret is drawn, from now until `stop`. */
export function watchDrawing(x: XConnection): Drawing {
  const { damage } = x.extensions;
  const id = x.client.AllocID();
  const drawn = new Condition();
  let drawnAt = 0;
  let stopListening = () => {};
  damage.Create(id, x.root, damage.ReportLevel.RawRectangles);
  // A new damage object first reports the whole screen, which is no drawing.
  x.client.GetInputFocus(() => {
    stopListening = x.onEvent((event) => {
      if (event.name !== 'DamageNotify' || event.damage !== id) return;
      if (isCaret({ width: event.area.w, height: event.area.h })) return;
      drawnAt = performance.now();
      drawn.notify();
    });
  });

  return {
    async settled({ quietMs, timeoutMs, inputAt, inputRead }, signal) {
      const deadline = performance.now() + timeoutMs;
      await within(timeoutMs, inputRead(), () => {});
      const readAt = performance.now();
      for (;;) {
        const seen = drawnAt;
        const restAt = seen > inputAt ? Math.max(seen, readAt) + quietMs : readAt + Math.max(quietMs, REACTION_MS_MAX);
        const wait = Math.max(0, Math.min(restAt, deadline) - performance.now());
        await within(
          wait,
          drawn.until(() => drawnAt !== seen, signal),
          () => {},
        );
        // Reports may be waiting unread if this process was kept from running.
        await x.sync();
        if (drawnAt === seen) return restAt <= deadline;
        if (performance.now() >= deadline) return false;
      }
    },
    stop() {
      damage.Destroy(id);
      x.client.GetInputFocus(() => {
        stopListening();
        x.client.ReleaseID(id);
      });
    },
  };
}
