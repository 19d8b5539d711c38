import { Condition, delay, within } from '../../base/async.js';
import { isCaret } from '../../wire/rectangles.js';
import type { XConnection } from '../x/connection.js';
import { focusOf } from '../x/windows.js';
import { NewWindows } from './new-windows.js';
import type { Work } from './work.js';

/** A screen on which nothing is drawn for this long after the input is taken not to react at all. */
const REACTION_MS_MAX = 250;

/** When a key activates a button, GTK shows it as pressed for 250 ms before acting. A file chooser does so twice. */
const BUTTON_MS = 700;

interface Settling {
  quietMs: number;
  timeoutMs: number;
  /** When the last event was injected. Anything drawn earlier is not an effect of the input. */
  inputAt: number;
  /** Resolves when the application has read the input. */
  inputRead(): Promise<unknown>;
  work: Work;
  /** Whether the input ends in a key that may activate a button. */
  mayActivate: boolean;
}

export interface Drawing {
  /** Resolves to whether the screen and the application came to rest in time. */
  settled(settling: Settling, signal: AbortSignal): Promise<boolean>;
  /** Resolves to whether something was drawn, and then nothing for `quietMs`, in time. */
  paused(options: { isDrawn: boolean; quietMs: number; timeoutMs: number }, signal: AbortSignal): Promise<boolean>;
  stop(): void;
}

/** Notes when anything but a caret is drawn, from now until `stop`. */
export function watchDrawing(x: XConnection): Drawing {
  const { damage } = x.extensions;
  const id = x.client.AllocID();
  const drawn = new Condition();
  const windows = new NewWindows(x);
  let drawnAt = 0;
  let stopListening = () => {};
  damage.Create(id, x.root, damage.ReportLevel.RawRectangles);
  // A new damage object first reports the whole screen. Listening starts after a round trip, to skip that report.
  x.client.GetInputFocus(() => {
    stopListening = x.onEvent((event) => {
      if (event.name === 'MapNotify') windows.noteMapped(event.wid);
      if (event.name !== 'DamageNotify' || event.damage !== id) return;
      const area = { x: event.area.x, y: event.area.y, width: event.area.w, height: event.area.h };
      windows.noteDrawn(area);
      if (isCaret(area)) return;
      drawnAt = performance.now();
      drawn.notify();
    });
  });

  return {
    async settled({ quietMs, timeoutMs, inputAt, inputRead, work, mayActivate }, signal) {
      const deadline = performance.now() + timeoutMs;
      const inTime = <T>(question: Promise<T>) => within(deadline - performance.now(), question, () => undefined);
      await inTime(inputRead());
      let activeAt = performance.now();
      const buttonAt = mayActivate ? activeAt + BUTTON_MS : 0;
      const awaitsButton = async () => performance.now() < buttonAt && (await focusOf(x))?.window.transientFor;
      await work.survey();
      for (;;) {
        const seen = drawnAt;
        const restAt =
          seen > inputAt ? Math.max(seen, activeAt) + quietMs : activeAt + Math.max(quietMs, REACTION_MS_MAX);
        const isQuietUntil = (time: number) =>
          within(
            Math.min(time, deadline) - performance.now(),
            drawn.until(() => drawnAt !== seen, signal),
            () => true,
          );
        // CPU use is measured only over the second half of the quiet period, when the work on the last frame is over.
        if (await isQuietUntil(restAt - quietMs / 2)) {
          work.restart();
          await isQuietUntil(restAt);
        }
        // If the guest was starved of CPU, damage events may still be unread.
        await x.sync();
        if (drawnAt === seen) {
          if (restAt > deadline) return false;
          const isDone =
            !(await awaitsButton()) && (await inTime(work.hasRested(signal))) && (await windows.arePainted());
          if (isDone && drawnAt === seen) return true;
          activeAt = performance.now();
          await work.survey();
        }
        if (performance.now() >= deadline) return false;
      }
    },
    async paused({ isDrawn, quietMs, timeoutMs }, signal) {
      const deadline = performance.now() + timeoutMs;
      if (isDrawn) drawnAt ||= performance.now();
      await within(
        timeoutMs,
        drawn.until(() => drawnAt > 0, signal),
        () => {},
      );
      while (drawnAt > 0 && performance.now() < deadline) {
        const leftMs = drawnAt + quietMs - performance.now();
        if (leftMs <= 0) return true;
        await delay(leftMs, signal);
      }
      return false;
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
