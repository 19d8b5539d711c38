/** Waits for a page to finish what an action has set off. */
import type { Frame, JSHandle } from 'playwright-core';
import { within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { Watcher } from '../page-commands.js';
import type { Scene } from './connection.js';
import { bundle } from './page-script.js';

const SETTLE_MS_MAX = 2 * SECOND_MS;

/** If a page is still being parsed after this long, it is taken as it is. */
const PARSE_MS_MAX = 3 * SECOND_MS;

/** How long suggestions may take to begin, after a timer that the watcher has not seen. */
const SUGGESTIONS_MS = 400;

const WATCH = `${bundle('watcher')}.watch()`;

interface Stir {
  frame?: Frame;
  /** A change is to be expected, and may be late. */
  suggests?: boolean;
  /** The page may hang, and is not asked anything before it is left. */
  isLeaving?: boolean;
  /** Whether the work has had its effect so far. By default it has as soon as it has begun. */
  hasLanded?: () => boolean;
}

type Watching = Promise<JSHandle<Watcher> | undefined>;

const watch = (frame: Frame): Watching => frame.evaluateHandle<Watcher>(WATCH).catch(() => undefined);

async function stop(watching: Watching): Promise<void> {
  const watcher = await watching;
  await watcher?.evaluate((own) => own.stop()).catch(() => {});
  await watcher?.dispose().catch(() => {});
}

/** Runs `work`, and then waits until the page is still and has its answers. */
export async function settling<T>(
  scene: Scene,
  { frame = scene.tab.page.mainFrame(), suggests, isLeaving, hasLanded = () => true }: Stir,
  work: () => Promise<T>,
): Promise<T> {
  const { limits } = scene;
  const { page, journal } = scene.tab;
  const start = performance.now();
  let watching = isLeaving ? Promise.resolve(undefined) : watch(frame);
  try {
    await within(SECOND_MS, watching, () => {});
    limits.signal.throwIfAborted();
    scene.hasLanded = hasLanded;
    const result = await work();
    scene.hasLanded = () => true;
    let deadline = performance.now() + SETTLE_MS_MAX;
    const left = () => Math.max(0, deadline - performance.now());
    for (let patienceMs = suggests ? SUGGESTIONS_MS : 0, hasLoaded = false; left() > 0; patienceMs = 0) {
      const still = watching.then((watcher) =>
        watcher?.evaluate((own, ms) => own.still(ms).then(() => true), patienceMs),
      );
      const isSameDocument = await within(
        left(),
        still.catch(() => false),
        () => true,
      );
      limits.signal.throwIfAborted();
      if (!isSameDocument) {
        await page.waitForLoadState('domcontentloaded', { timeout: PARSE_MS_MAX }).catch(() => {});
        if (!hasLoaded) deadline = performance.now() + SETTLE_MS_MAX;
        hasLoaded = true;
        void stop(watching);
        watching = watch(page.mainFrame());
      } else if (journal.isWaitingSince(start)) {
        await within(
          left(),
          journal.changed.until(() => !journal.isWaitingSince(start)),
          () => {},
        );
      } else break;
    }
    return result;
  } finally {
    void stop(watching);
  }
}
