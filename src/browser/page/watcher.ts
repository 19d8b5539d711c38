/** Follows the timers, changes and animations that an action sets off. */
import type { Watcher } from '../page-commands.js';

/** A longer timer is not a reaction to the input, as a debounce is, but something like a toast's lifetime. */
const TIMER_MS_MAX = 600;

/** A timer that sets a timer is followed this far, which ends the wait for a loop. */
const TIMER_DEPTH_MAX = 3;

/** Frameworks put off their reaction to an input by a task or two. */
const REACTION_MS = 30;

/** Some pages never stop changing. */
const RESTLESS_MS_MAX = 300;

const FRAME_MS_MAX = 50;
const LIFE_MS_MAX = 60_000;

const INPUTS = 'pointerdown pointerup pointerover click keydown keyup input change submit drop wheel'.split(' ');

export function watch(): Watcher {
  const native = { setTimeout, clearTimeout };
  const later = native.setTimeout.bind(window);
  const stopped = new AbortController();
  const timers = new Set<unknown>();
  const animationsBefore = new Set(document.getAnimations());
  let inputAt = -Infinity;
  let scrolledAt = -Infinity;
  let depth = 0;
  let changes = 0;

  const listening = { capture: true, passive: true, signal: stopped.signal };
  for (const type of INPUTS) addEventListener(type, () => (inputAt = performance.now()), listening);
  const scrolled = ({ target }: Event) => {
    changes++;
    if (target === document) scrolledAt = performance.now();
  };
  addEventListener('scroll', scrolled, listening);
  const observer = new MutationObserver(() => changes++);
  observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });

  const isReacting = () =>
    depth > 0 || INPUTS.includes(window.event?.type ?? '') || performance.now() - inputAt < REACTION_MS;
  const proxies = {
    setTimeout: new Proxy(native.setTimeout, {
      apply(target, self, given: unknown[]) {
        const [work, ms, ...rest] = given;
        if (typeof work !== 'function' || Number(ms) > TIMER_MS_MAX || depth >= TIMER_DEPTH_MAX || !isReacting())
          return Reflect.apply(target, self, given);
        const own = depth + 1;
        const run = () => {
          timers.delete(id);
          depth = own;
          try {
            work.apply(window, rest);
          } finally {
            depth = 0;
          }
        };
        const id: unknown = Reflect.apply(target, self, [run, ms]);
        timers.add(id);
        return id;
      },
    }),
    clearTimeout: new Proxy(native.clearTimeout, {
      apply(target, self, given: unknown[]) {
        timers.delete(given[0]);
        return Reflect.apply(target, self, given);
      },
    }),
  };
  Object.assign(window, proxies);

  const isAnimating = () =>
    document.getAnimations().some((animation) => {
      const endMs = Number(animation.effect?.getComputedTiming().endTime);
      return (
        animation.playState === 'running' &&
        endMs <= TIMER_MS_MAX &&
        !animationsBefore.has(animation) &&
        isSeen(animation)
      );
    });
  const frame = () =>
    new Promise<void>((resolve) => {
      requestAnimationFrame(() => later(resolve));
      later(resolve, FRAME_MS_MAX);
    });

  async function still(patienceMs: number): Promise<void> {
    const start = performance.now();
    const first = changes;
    for (let busyAt = start; !stopped.signal.aborted; ) {
      const before = changes;
      await frame();
      const now = performance.now();
      if (timers.size > 0 || now - scrolledAt < FRAME_MS_MAX || (changes === first && now - start < patienceMs))
        busyAt = now;
      else if (now - busyAt > (isAnimating() ? TIMER_MS_MAX : changes > before ? RESTLESS_MS_MAX : -1)) return;
    }
  }

  function stop(): void {
    stopped.abort();
    observer.disconnect();
    for (const name of ['setTimeout', 'clearTimeout'] as const)
      if (window[name] === proxies[name]) Object.assign(window, { [name]: native[name] });
  }

  later(stop, LIFE_MS_MAX);
  return { still, stop };
}

/** A change of colour, as on most buttons under the pointer, changes nothing in a snapshot. */
function isSeen(animation: Animation): boolean {
  return !(
    animation instanceof CSSTransition &&
    /color|shadow|outline|background|border|fill|stroke/.test(animation.transitionProperty)
  );
}
