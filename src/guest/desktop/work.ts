/** Detects whether an application is still working on its input, which need not show on the screen. */
import { delay, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { caughtUp } from '../input/reader.js';
import { factsOf, mainThreadMs, userProcesses } from '../processes/tree.js';
import type { XConnection } from '../x/connection.js';
import { pidOf } from '../x/windows.js';

/** A process that has run, or waited for a processor, for this share of the time is working. */
const WORKING_SHARE = 0.5;

/** Over a shorter span, the kernel's CPU counters are too coarse to use. */
const SPAN_MS_MIN = 20;

/** Long enough for an application to pass a key from one of its processes to another. */
const REST_MS = 50;

/**
 * A process that was already busy this long before the input, such as a background tab, is not working on the input.
 */
const ALWAYS_BUSY_MS = 4 * SECOND_MS;

interface Sample {
  at: number;
  isRunnable: boolean;
  mainMs: number;
  cpuMs: number;
}

function sampleOf(pid: number): Sample {
  const { state = 'Z', cpuMs = 0 } = factsOf(pid) ?? {};
  return { at: performance.now(), isRunnable: state === 'R' || state === 'D', mainMs: mainThreadMs(pid), cpuMs };
}

function hasWorked(before: Sample, after: Sample): boolean {
  const workedMs = Math.max(after.mainMs - before.mainMs, after.cpuMs - before.cpuMs);
  return workedMs > WORKING_SHARE * Math.max(SPAN_MS_MIN, after.at - before.at);
}

/** For each process that was working when last sampled, the sample in which it was first found working. */
const busySince = new Map<number, Sample>();

/** Also updates `busySince` with the sample `now`. */
function isAlwaysBusy(pid: number, now: Sample, isWorking: boolean, inputAt: number): boolean {
  const first = busySince.get(pid);
  if (isWorking && first && hasWorked(first, now)) return inputAt - first.at > ALWAYS_BUSY_MS;
  for (const known of busySince.keys()) if (known === pid || !factsOf(known)) busySince.delete(known);
  if (isWorking) busySince.set(pid, now);
  return false;
}

/**
 * The process and its helpers, such as a browser's renderers. A terminal's commands are in another session, and are
 * left out.
 */
function withHelpers(pid: number): number[] {
  const all = userProcesses();
  const session = factsOf(pid)?.session;
  const found = new Set([pid]);
  for (const parent of found)
    for (const child of all) if (child.parent === parent && child.session === session) found.add(child.pid);
  return [...found];
}

/** The processes of the applications that have had the focus during some input. */
export class Work {
  readonly #x: XConnection;
  /** The processes that own the focused windows. */
  readonly #owners = new Set<number>();
  readonly #inputAt = performance.now();
  #pids: number[] = [];
  #since = { at: 0, samples: new Map<number, Sample>() };

  private constructor(x: XConnection) {
    this.#x = x;
  }

  static async ofFocus(x: XConnection): Promise<Work> {
    const work = new Work(x);
    await work.#addFocus();
    return work;
  }

  /** Adds the application that has the focus now, and finds the helpers. */
  async survey(): Promise<void> {
    await this.#addFocus();
    this.#pids = [...this.#owners].flatMap(withHelpers);
    this.restart();
  }

  /** Starts a new measuring period, so that earlier work no longer counts. */
  restart(): void {
    this.#since = { at: performance.now(), samples: new Map(this.#pids.map((pid) => [pid, sampleOf(pid)])) };
  }

  /** Whether the processes have been idle since `restart`. Waits for an application that is not reading its events. */
  async hasRested(signal?: AbortSignal): Promise<boolean> {
    const { at, samples } = this.#since;
    const spanMs = Math.max(SPAN_MS_MIN, performance.now() - at);
    const working = [...samples].filter(([pid, before]) => {
      const now = sampleOf(pid);
      // The kernel adds a thread's wait for a CPU or a disk to its counters only later, so the state is checked too.
      const isWorking = (now.isRunnable && (before.isRunnable || this.#owners.has(pid))) || hasWorked(before, now);
      return !isAlwaysBusy(pid, now, isWorking, this.#inputAt) && isWorking;
    });
    if (working.length > 0) return false;
    const askedAt = performance.now();
    await caughtUp(this.#x, await this.#x.focus(), signal);
    return performance.now() - askedAt < spanMs;
  }

  async #addFocus(): Promise<void> {
    const focus = await this.#x.focus();
    const pid = focus > 1 ? await pidOf(this.#x, focus) : undefined;
    if (pid !== undefined) this.#owners.add(pid);
  }
}

/** Waits, for at most this long, until the application with the focus has nothing left to do. */
export async function untilAtRest(x: XConnection, milliseconds: number): Promise<void> {
  if (milliseconds <= 0) return;
  const late = new AbortController();
  const rest = async () => {
    const work = await Work.ofFocus(x);
    do {
      await work.survey();
      await delay(REST_MS, late.signal);
    } while (!(await work.hasRested(late.signal)));
  };
  await within(milliseconds, rest(), () => late.abort());
}
