import { uptime } from 'node:os';
import { onAbort } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import { changes } from '../protocol/changes.js';
import { ComputerError } from '../protocol/errors.js';
import type { Expectation } from '../protocol/revision.js';
import { EFFECT_RETENTION_MS, type EffectJournal, type EffectRecord } from './effect-journal.js';
import { CONNECTION_LOST, Operation } from './operation.js';

/** After its caller's connection is lost, an effect keeps running this long, so that a retry can join it. */
const REJOIN_MS_MAX = 10 * SECOND_MS;

export interface Effect {
  userId?: string;
  /** Whether the call was made with a Bot's token. */
  isBot: boolean;
  /** The User, the Bot and the `effectId`. */
  identity: unknown;
  /** The method and its parameters, which must be the same in a repeat. */
  parameters: unknown;
  /** The time since the first try. Only a client that retries by itself gives this. */
  ageMs?: number;
  /** The revision as the call finds it on arrival. */
  found: Expectation;
  /** The part of a result that may be kept. */
  keep(result: unknown): unknown;
}

export interface Attempt {
  operation: Operation;
  /** The revision that an earlier, refused try found. */
  pins?: Expectation;
  /** Records the intent. Called once the call is admitted, before it does anything. */
  begin(revision?: Expectation): void;
}

interface Running {
  owner: string;
  /** Set when the effect's User has been purged, so that nothing more is recorded. */
  isForgotten?: boolean;
  digest: string;
  operation: Operation;
  outcome: Promise<unknown>;
  callers: number;
  abandon?: NodeJS.Timeout;
}

/** Runs each effect at most once, and gives a repeat the outcome. */
export class Effects {
  readonly #journal: EffectJournal;
  readonly #running = new Map<string, Running>();

  constructor(journal: EffectJournal) {
    this.#journal = journal;
  }

  async run(
    effect: Effect,
    caller: AbortSignal,
    perform: (attempt: Attempt) => Promise<unknown>,
  ): Promise<{ result: unknown; replayed: boolean }> {
    const key = this.#journal.digest(effect.identity);
    const digest = this.#journal.digest(effect.parameters);
    const owner = this.#journal.digest([effect.userId]);
    const running = this.#running.get(key);
    const recorded = running ? undefined : this.#journal.read(key);
    if (((running ?? recorded)?.digest ?? digest) !== digest) {
      throw new ComputerError('conflict', 'This effectId was already used with other parameters.', {
        reason: 'effect_mismatch',
      });
    }
    if (running) return { result: await this.#join(running, caller), replayed: false };

    const record = recorded?.record;
    if (record && record.status !== 'refused')
      return { result: replay(await this.#journal.completed(key, record)), replayed: true };
    if (!record && effect.ageMs && effect.ageMs > Math.min(EFFECT_RETENTION_MS.brief, uptime() * SECOND_MS)) {
      throw new ComputerError('outcome-unknown', 'The first try is too old to be on record, and may have run.');
    }
    if (!record) this.#journal.requireRoom(owner, effect);
    const operation = new Operation();
    const write = (next: EffectRecord) => {
      if (this.#running.get(key)?.isForgotten) return;
      this.#journal.write({ owner, key, digest }, next, effect.ageMs === undefined ? 'lasting' : 'brief');
    };
    const outcome = attempt(effect, { operation, pins: record?.pins }, write, perform).finally(() => {
      clearTimeout(started.abandon);
      this.#running.delete(key);
    });
    const started: Running = { owner, digest, operation, outcome, callers: 0 };
    this.#running.set(key, started);
    return { result: await this.#join(started, caller), replayed: false };
  }

  /** Aborts the effects in flight, and resolves when their outcomes are on record. */
  async close(reason: ComputerError): Promise<void> {
    const all = [...this.#running.values()];
    for (const { operation } of all) operation.abort(reason);
    await Promise.allSettled(all.map(({ outcome }) => outcome));
    await this.#journal.close();
  }

  /** Deletes a User's effects. The purge's own effect stays, so that a repeat of that call does not purge again. */
  forget(userId: string, purge?: Operation): Promise<void> {
    const owner = this.#journal.digest([userId]);
    const own = [...this.#running].filter(([, running]) => running.owner === owner);
    for (const [, running] of own) running.isForgotten = running.operation !== purge;
    return this.#journal.forget(owner, own.find(([, { operation }]) => operation === purge)?.[0]);
  }

  #join(running: Running, caller: AbortSignal): Promise<unknown> {
    running.callers++;
    clearTimeout(running.abandon);
    const stop = onAbort(caller, () => {
      const reason = ComputerError.from(caller.reason);
      if (reason !== CONNECTION_LOST) running.operation.abort(reason);
      else if (--running.callers === 0)
        running.abandon = setTimeout(() => running.operation.abort(reason), REJOIN_MS_MAX);
    });
    return running.outcome.finally(stop);
  }
}

async function attempt(
  effect: Effect,
  given: Omit<Attempt, 'begin'>,
  write: (record: EffectRecord) => void,
  perform: (attempt: Attempt) => Promise<unknown>,
): Promise<unknown> {
  let pins = given.pins ?? effect.found;
  let begun = false;
  const begin = (revision?: Expectation) => {
    write({ status: 'started' });
    pins = revision ?? pins;
    begun = true;
  };
  let result: unknown;
  try {
    result = await perform({ ...given, begin });
  } catch (thrown) {
    const error = ComputerError.from(thrown);
    write(begun && !wasRefused(error) ? { status: 'failed', error: error.toJSON() } : { status: 'refused', pins });
    throw error;
  }
  write({ status: 'done', result: effect.keep(result) });
  return result;
}

/** Whether the call failed before doing anything. A target check can also stop a batch halfway, which is no refusal. */
function wasRefused({ retryable, code, reason, progress }: ComputerError): boolean {
  const byGuard =
    code === 'target-mismatch' || reason === changes.target.reason || reason === changes.snapshotId.reason;
  return retryable || (byGuard && progress?.actions === 0 && !progress.characters);
}

function replay(record: Exclude<EffectRecord, { status: 'refused' }>): unknown {
  if (record.status === 'failed') throw ComputerError.fromBody(record.error);
  if (record.status === 'started') {
    throw new ComputerError(
      'outcome-unknown',
      'This effect was started, and its outcome was lost. It is not run again.',
      {
        hint: 'Check what it did before you go on.',
      },
    );
  }
  if (record.result !== undefined) return record.result;
  throw new ComputerError(
    'outcome-unknown',
    'This effect has run, but its result was secret, or there was no room to keep it.',
    {
      reason: 'result_not_kept',
    },
  );
}
