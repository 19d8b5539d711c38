import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { abortable, delay } from '../base/async.js';
import { HOUR_MS, KiB } from '../base/units.js';
import type { Computer } from '../computers/computer.js';
import type { Desktop } from '../computers/link/desktops.js';
import type { LeaseChange } from '../fence/leases.js';
import type { Operation, Trace } from '../fence/operation.js';
import { ComputerError } from '../protocol/errors.js';
import type { Step } from '../protocol/methods/timeline.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { Screen } from '../screen/screen.js';
import type { Archive, Period, Place } from './archive.js';
import { Camera } from './camera.js';
import { maskerFor, secretsIn } from './masks.js';
import { Spool } from './spool.js';
import { type RecordedName, SUMMARIES, type Summary, UNMASKED_CHARACTERS_MAX } from './summaries.js';

/** Of a step's summary, and of its detail. */
const WORDS_CHARACTERS_MAX = 1000;

/** A terminal or a process may print its variables many steps later, so a Computer's latest are remembered. */
const REMEMBERED = { max: 200, maxSize: 256 * KiB, sizeCalculation: (_: true, value: string) => value.length };

const HOW_ENDED: Record<LeaseChange['how'], string> = {
  released: 'hands back',
  expired: 'has let the takeover lapse',
  displaced: 'is replaced',
  forced: 'is made to hand back',
};

interface Parts {
  archive: Archive;
  screens: { of(desktop: Desktop): Screen };
  /** For a recipe that does not say. */
  isOnByDefault: boolean;
  hasRoom(): Promise<boolean>;
  log: Logger;
}

/** One step that is being recorded. */
export interface Recording {
  /** The call has been admitted, and is about to act. */
  admitted(desktop: Desktop | undefined): Promise<void>;
  end(outcome: { result: unknown } | { error: unknown }): void;
}

type Recorded = Pick<Computer, 'record' | 'primary'>;

const placeOf = ({ record }: Pick<Computer, 'record'>, botId?: string): Place => ({
  userId: record.userId,
  computerId: record.id,
  botId,
});

/** Records what Bots do, in the daemon, where nothing in a Computer can change it. */
export class Timeline {
  readonly #parts: Parts;
  readonly #spool: Spool;
  readonly #given = new WeakMap<Computer, LRUCache<string, true>>();
  readonly #cameras = new WeakMap<Desktop, Camera>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#spool = new Spool(parts.archive, parts.hasRoom, parts.log);
  }

  isOn({ primary }: Recorded): boolean {
    return primary.assignment?.recipe.recording ?? this.#parts.isOnByDefault;
  }

  begin(computer: Computer, botId: string, method: RecordedName, params: object, operation: Operation): Recording {
    const [id, place, startedAt] = [this.#spool.nextId(), placeOf(computer, botId), performance.now()];
    const trace: Trace = { plainTexts: [], points: [] };
    operation.trace = trace;
    const step: Step = { id, at: new Date().toISOString(), botId, method, summary: '', outcome: 'unfinished' };
    const summarise = SUMMARIES[method] as (params: object, result: unknown, trace: Trace) => Summary;
    const inWords = (summary: Summary) =>
      masked(summary, maskerFor(computer.primary.assignment, params, this.#given.get(computer)?.keys()));
    const save = (changes?: Partial<Step>) => {
      Object.assign(step, changes);
      this.#spool.put(id, () => ({
        id,
        place,
        step: step.summary ? step : { ...step, ...inWords(summarise(params, undefined, trace)) },
      }));
    };
    if (method !== 'exec.run') this.#remember(computer, params);
    let camera: Camera | undefined;
    save();
    return {
      admitted: async (desktop) => {
        camera = desktop && this.#cameraOf(desktop, computer);
        const frameId = camera && (await abortable(camera.before(), operation.signal));
        save({ frameBefore: frameId, frameAfter: frameId });
      },
      end(outcome) {
        const durationMs = Math.round(performance.now() - startedAt);
        camera?.after((frameAfter) => save({ frameAfter }));
        // The caller gets the answer first.
        setImmediate(() => {
          const error = 'error' in outcome ? ComputerError.from(outcome.error) : undefined;
          const summary = summarise(params, 'result' in outcome ? outcome.result : undefined, trace);
          save({
            durationMs,
            outcome: error?.code ?? 'ok',
            ...inWords({ ...summary, ...(error && { detail: error.message }) }),
          });
        });
      },
    };
  }

  /** Marks where a takeover begins and ends. */
  noteLeases(computer: Recorded, { granted, ended, how }: LeaseChange): void {
    if (!this.isOn(computer)) return;
    for (const lease of [...ended, ...(granted ? [granted] : [])].filter(({ holder }) => holder === 'human')) {
      const [id, { botId, ownerId }] = [this.#spool.nextId(), lease];
      const words =
        lease === granted
          ? { method: 'control.acquire', summary: `${ownerId} takes over`, heldBy: ownerId }
          : { method: 'control.release', summary: `${ownerId} ${HOW_ENDED[how]}` };
      const step = { id, at: new Date().toISOString(), botId, outcome: 'ok', ...words };
      this.#spool.put(id, () => ({ id, place: placeOf(computer, botId), step }));
    }
  }

  async list(computer: Recorded, { botId, ...params }: Parsed<'timeline.list'>): Promise<Result<'timeline.list'>> {
    await this.#spool.flush();
    const { limit } = params;
    const steps = this.#parts.archive.steps(placeOf(computer, botId), params, { ...params, limit: limit + 1 });
    const cursor = steps.length > limit ? steps[limit - 1]?.id : undefined;
    return { recording: this.isOn(computer), steps: steps.slice(0, limit), cursor };
  }

  frame(computer: Recorded, { id, since }: Parsed<'timeline.frame'>): Result<'timeline.frame'> {
    const frame = this.#parts.archive.frame(placeOf(computer), id, since);
    if (frame) return frame;
    throw new ComputerError('not-found', 'There is no such frame, or it is no longer kept.');
  }

  async delete(computer: Pick<Computer, 'record'>, params: Period & { botId?: string } = {}): Promise<number> {
    await this.#spool.flush();
    return this.#spool.delete(placeOf(computer, params.botId), params);
  }

  forget(userId: string): void {
    this.#spool.forget(userId);
  }

  /** Deletes what has expired, until `signal` aborts. */
  async keepExpiring(signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await delay(HOUR_MS, signal).catch(() => {})) {
      try {
        this.#parts.archive.expire();
      } catch (err) {
        this.#parts.log.warn({ err }, 'timelines not expired');
      }
    }
  }

  close(): Promise<void> {
    return this.#spool.close();
  }

  #remember(computer: Computer, { env }: { env?: Record<string, string> }): void {
    if (!env) return;
    const given = this.#given.get(computer) ?? new LRUCache<string, true>(REMEMBERED);
    for (const value of secretsIn(env)) given.set(value, true);
    this.#given.set(computer, given);
  }

  #cameraOf(desktop: Desktop, computer: Computer): Camera {
    const [spool, place] = [this.#spool, placeOf(computer, desktop.tenant.botId)];
    const camera =
      this.#cameras.get(desktop) ??
      new Camera(this.#parts.screens.of(desktop).mirror, computer.leases, {
        nextId: () => spool.nextId(),
        has: (id) => spool.has(id),
        add(id, keyId, frame) {
          // The spool reports a failure when it comes to the frame.
          frame.catch(() => {});
          spool.put(id, async () => ({ id, place, keyId, frame: await frame }));
        },
      });
    this.#cameras.set(desktop, camera);
    return camera;
  }
}

/** A summary keeps its beginning, and a detail its end. */
function masked({ summary, detail, points, ...rest }: Summary, mask: (text: string) => string): Summary {
  const cut = mask(summary.slice(0, UNMASKED_CHARACTERS_MAX));
  return {
    ...rest,
    summary: (cut.length > WORDS_CHARACTERS_MAX ? `${cut.slice(0, WORDS_CHARACTERS_MAX)}…` : cut).toWellFormed(),
    detail: detail
      ? mask(detail.slice(-UNMASKED_CHARACTERS_MAX)).slice(-WORDS_CHARACTERS_MAX).toWellFormed()
      : undefined,
    points: points?.length ? points : undefined,
  };
}
