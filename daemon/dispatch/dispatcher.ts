import type { Logger } from 'pino';
import type { AuditLog } from '../../src/access/audit-log.js';
import { authorise, authoriseLease, type Named, requireScope } from '../../src/access/authorise.js';
import type { Principal } from '../../src/access/tokens.js';
import { asViewer, authoriseViewerLease } from '../../src/access/viewer-rules.js';
import { onAbort } from '../../src/base/async.js';
import { knownRevision } from '../../src/computers/computer.js';
import { downloadsOf } from '../../src/computers/tenants.js';
import type { Attempt } from '../../src/fence/effects.js';
import type { ItemSink, Operation } from '../../src/fence/operation.js';
import { ComputerError, invalidField } from '../../src/protocol/errors.js';
import type { GitAccess } from '../../src/protocol/git.js';
import { ID_CHARACTERS_MAX } from '../../src/protocol/limits.js';
import type { Look, Method } from '../../src/protocol/method.js';
import { isMethodName, type MethodName, methods } from '../../src/protocol/methods.js';
import type { Expectation } from '../../src/protocol/revision.js';
import { parseRequest } from '../../src/protocol/validation.js';
import type { Services } from '../wiring/types.js';
import { measure } from './measure.js';
import { type Job, type RunnerParts, run } from './run-call.js';

export interface Request {
  principal: Principal;
  method: string;
  params: unknown;
  /** The transport aborts it when the caller cancels or goes away. */
  operation: Operation;
  sink: ItemSink<unknown>;
  /** Absent on a transport that cannot stream to the daemon. */
  upload?: AsyncIterable<Uint8Array>;
  /** Aborts when the call's connection closes. Only a connection that outlasts its calls, a WebSocket, has this. */
  connection?: AbortSignal;
}

/** The parameters that the dispatcher itself reads, where a method has them. */
interface Common extends Named {
  expect?: Expectation;
  leaseId?: string;
  effectId?: string;
  effectAgeMs?: number;
  streamWindow?: number;
  upload?: boolean;
  git?: GitAccess;
}

type Parts = RunnerParts &
  Pick<Services, 'limits' | 'audit' | 'metrics' | 'purges' | 'effects' | 'drain' | 'ownership' | 'computers' | 'usage'>;

/** The one path of every call: it is limited, parsed, authorised, checked against the effect journal, and run. */
export class Dispatcher {
  readonly #parts: Parts;
  readonly #log: Logger;

  constructor(parts: Parts, log: Logger) {
    this.#parts = parts;
    this.#log = log;
  }

  /** Rejects only with a ComputerError. The transport must send the outcome at once, before the fence can change. */
  async dispatch(request: Request): Promise<unknown> {
    const { method: name } = request;
    if (!isMethodName(name))
      throw new ComputerError('not-found', `There is no method ${JSON.stringify(name.slice(0, 100))}.`);
    const startedAt = performance.now();
    const facts = () => ({
      method: name,
      tokenId: request.principal.id,
      ms: Math.round(performance.now() - startedAt),
    });
    const { sink, end } = measure(this.#parts.metrics, name, request.sink);
    try {
      const result = await this.#admitted(name, { ...request, sink });
      end();
      this.#log.debug(facts(), 'call');
      return result;
    } catch (thrown) {
      const error = ComputerError.from(thrown);
      end(error);
      if (error.code === 'provider-failure') this.#log.error({ ...facts(), err: error }, 'call failed');
      else this.#log.debug({ ...facts(), code: error.code, reason: error.reason }, 'call refused');
      throw error;
    }
  }

  /** The limits come before parsing, so that a refusal is cheap. Calls that are forbidden are audited too. */
  async #admitted(name: MethodName, request: Request): Promise<unknown> {
    const { limits, traffic, audit, purges, usage } = this.#parts;
    const { endless = false, audited, unmetered, params: schema }: Method = methods[name];
    const userId = userIdIn(request.params);
    traffic.requireAnswersRead(request.principal, userId);
    const release = limits.admitCall(request.principal, userId, { isStream: endless });
    let record: ReturnType<AuditLog['begin']> | undefined;
    try {
      const params = parseRequest(
        schema,
        asViewer(request.principal, name, request.params ?? {}, downloadsOf),
      ) as Common;
      const purge = purges.waitFor(params.userId, request.operation.signal);
      if (purge) await purge.then(() => request.principal.ended.throwIfAborted());
      record = audited ? audit.begin(name, request.principal, params) : undefined;
      const result = await this.#serve(name, params, request);
      record?.('ok', result);
      return result;
    } catch (error) {
      record?.(ComputerError.from(error).code);
      throw error;
    } finally {
      release();
      const payer = request.principal.userId ?? userId;
      if (payer !== undefined && !unmetered) usage.counts.addCall(payer);
    }
  }

  async #serve(name: MethodName, params: Common, request: Request): Promise<unknown> {
    const { principal, operation } = request;
    const method: Method = methods[name];
    const job = await this.#authorised(name, params, request);
    const perform = (attempt: Attempt, sink = job.sink) => {
      const stop = onAbort(principal.ended, () => attempt.operation.abort(principal.ended.reason));
      const untrack = job.computer && this.#parts.purges.track(job.computer.record.userId, attempt.operation);
      return run(this.#parts, { ...job, sink }, attempt).finally(() => {
        stop();
        untrack?.();
      });
    };
    const { effectId, effectAgeMs: ageMs, streamWindow: _, ...parameters } = params;
    if (!method.mutates || effectId === undefined) return perform({ operation, begin() {} });

    const { snapshotId: __, ...found } = job.computer?.lifecycle.guest ? knownRevision(job.computer, params.botId) : {};
    const effect = {
      userId: params.userId,
      isBot: principal.botId !== undefined && !principal.viewer,
      identity: [params.userId, params.botId, effectId],
      parameters: [name, parameters],
      ageMs,
      // A method that is not fenced may change these facts itself.
      found: method.dependsOn ? found : {},
      keep: (result: unknown) => (method.secretResult ? undefined : (method.replay?.keep(result) ?? result)),
    };
    const { result, replayed } = await this.#parts.effects.run(effect, operation.signal, (attempt) =>
      perform(attempt, outlasting(job.sink, operation.signal)),
    );
    if (!replayed || !method.replay) return result;
    const { userId, botId, forkId, leaseId } = params;
    const look: Look = async (other, more, schema) => {
      if (!isMethodName(other)) throw new Error(`The replay of ${name} names ${other}, which is no method.`);
      const answer = this.#admitted(other, { ...request, params: { ...more, userId, botId, forkId, leaseId } });
      return answer.then(
        (fresh) => schema.parse(fresh),
        () => undefined,
      );
    };
    return method.replay.refresh(result, params, look);
  }

  async #authorised(name: MethodName, params: Common, { principal, sink, upload, connection }: Request): Promise<Job> {
    const {
      scope,
      alsoNeeds,
      needs,
      primaryOnly,
      anyDaemon,
      mends,
      checksTarget,
      dependsOn = [],
    }: Method = methods[name];
    authorise(principal, scope, params);
    const further = alsoNeeds?.(params);
    if (further) requireScope(principal, further);
    this.#parts.drain.admit(name, params);
    // A token that is bound to a Bot or a fork implies those ids, even for a method where they are optional.
    params.botId ??= principal.botId;
    params.forkId ??= principal.forkId;
    if (primaryOnly && params.forkId !== undefined)
      throw invalidField('forkId', `does not go with ${name}, which is for the User's own Computer`);
    if (params.upload && !upload)
      throw invalidField('upload', 'needs a WebSocket, or over HTTP the header Computerd-Params');
    if (params.upload && params.effectId)
      throw invalidField('effectId', 'does not go with an upload, which cannot be compared');

    const { userId, botId, forkId, expect, leaseId, effectAgeMs, git } = params;
    const firstSentAt = effectAgeMs ? performance.now() - effectAgeMs : undefined;
    const isForUser = needs !== 'daemon' && userId !== undefined;
    if (isForUser && !anyDaemon) await this.#parts.ownership.of(userId).requireFree();
    const computer = isForUser ? await this.#parts.computers.of(userId, forkId) : undefined;
    const lease = computer?.leases.find(leaseId);
    if (principal.viewer) authoriseViewerLease(principal, name, leaseId, lease);
    else authoriseLease(principal, scope, params, lease);
    const terms = {
      botId,
      callerId: principal.id,
      dependsOn,
      expect,
      leaseId,
      firstSentAt,
      checksTarget,
      git,
      mends: mends || Boolean(principal.viewer),
      onlyLooks: principal.viewer?.control === false,
    };
    return { name, params, principal, computer, terms, sink, connection, upload: params.upload ? upload : undefined };
  }
}

export function userIdIn(params: unknown): string | undefined {
  const { userId } = (params ?? {}) as { userId?: unknown };
  return typeof userId === 'string' ? userId.trim().slice(0, ID_CHARACTERS_MAX) : undefined;
}

/** An effect may outlast its first caller. This sink drops the effect's items once that caller has gone. */
function outlasting(sink: ItemSink<unknown>, caller: AbortSignal): ItemSink<unknown> {
  return {
    ready: () => sink.ready()?.catch(() => {}),
    send: (item) => void (caller.aborted || sink.send(item)),
  };
}
