// A clock that tests move. Streams and promises go on in real time, which costs nothing in memory.
import { onTestFinished, vi } from 'vitest';

const TURNS_MAX = 100_000;
const TIMERS = ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'setImmediate', 'clearImmediate'];

const realImmediate = setImmediate;
const nextTurn = () => new Promise(realImmediate);

/** Stops time until the test ends. */
export function useClock() {
  vi.useFakeTimers({ toFake: ['Date', 'performance', ...TIMERS] });
  onTestFinished(() => vi.useRealTimers());
}

/** Moves the clock from timer to timer until `work` has settled, and then settles as it did. */
export async function finish(work) {
  let isSettled = false;
  const note = () => {
    isSettled = true;
  };
  work.then(note, note);
  for (let turns = 0; turns < TURNS_MAX; turns++) {
    await nextTurn();
    if (isSettled) return work;
    vi.advanceTimersToNextTimer();
  }
  throw new Error('It is stuck.');
}

export function pass(milliseconds) {
  return finish(new Promise((resolve) => setTimeout(resolve, milliseconds)));
}

/** As the end of a process does. The date stays, which vitest would put back. */
export function dropTimers() {
  const now = Date.now();
  vi.clearAllTimers();
  vi.setSystemTime(now);
}
