/** The fence's rule, for every method: admit, work, validate, publish. */
import type { Principal } from '../../src/access/tokens.js';
import type { Traffic } from '../../src/access/traffic.js';
import { abortable } from '../../src/base/async.js';
import { admit, checkTerms, type DesktopNeed, type Terms } from '../../src/computers/admission.js';
import type { Computer } from '../../src/computers/computer.js';
import type { Hooks } from '../../src/computers/context.js';
import type { Attempt } from '../../src/fence/effects.js';
import type { ItemSink } from '../../src/fence/operation.js';
import { CALL_MS_DEFAULT, WAKE_MS_MAX } from '../../src/protocol/limits.js';
import { type Method, wakesComputer } from '../../src/protocol/method.js';
import { type MethodName, methods } from '../../src/protocol/methods.js';
import { isWorkScope } from '../../src/protocol/scopes.js';
import type { RecordedName } from '../../src/timeline/summaries.js';
import type { Recording, Timeline } from '../../src/timeline/timeline.js';
import type { Handlers } from '../handlers/types.js';
import { explainFailure } from './failure.js';

/** A call that has been parsed and authorised. */
export interface Job {
  name: MethodName;
  params: unknown;
  principal: Principal;
  /** Absent for a method that names no Computer. */
  computer?: Computer;
  terms: Terms;
  sink: ItemSink<unknown>;
  upload?: AsyncIterable<Uint8Array>;
  connection?: AbortSignal;
}

export interface RunnerParts {
  handlers: Handlers;
  hooks: Hooks;
  traffic: Traffic;
  timeline: Timeline;
  /** Told of each admitted call that may change what is on a Computer, before its handler runs. */
  onWork(computer: Computer, principal: Principal, botId: string | undefined): void;
}

type Handler = (context: object, params: unknown) => unknown;

function desktopNeedOf({ needs, wantsDesktop }: Method, params: unknown): DesktopNeed {
  if (needs === 'desktop') return 'required';
  return wantsDesktop?.(params) ? 'wanted' : 'none';
}

/** What a person does is not recorded, even under a lease that has just ended. */
function recordingOf({ timeline }: RunnerParts, job: Job, { operation }: Attempt): Recording | undefined {
  const { name, params, principal, computer, terms } = job;
  const { recorded }: Method = methods[name];
  if (!recorded || !computer || terms.botId === undefined || !timeline.isOn(computer)) return undefined;
  const mayBeHuman = terms.leaseId !== undefined && principal.scopes.includes('human');
  if (principal.viewer || (mayBeHuman && computer.leases.find(terms.leaseId)?.holder !== 'agent')) return undefined;
  return timeline.begin(computer, terms.botId, name as RecordedName, params as object, operation);
}

export function run(parts: RunnerParts, job: Job, attempt: Attempt): Promise<unknown> {
  const recording = recordingOf(parts, job, attempt);
  const running = runFenced(parts, job, attempt, recording);
  if (recording)
    running.then(
      (result) => recording.end({ result }),
      (error: unknown) => recording.end({ error }),
    );
  return running;
}

async function runFenced(
  { handlers, hooks, traffic, onWork }: RunnerParts,
  job: Job,
  { operation, pins, begin }: Attempt,
  recording?: Recording,
): Promise<unknown> {
  const { name, params, principal, computer, upload, connection } = job;
  const method: Method = methods[name];
  const terms = pins ? { ...job.terms, expect: { ...pins, ...job.terms.expect } } : job.terms;
  const validate = () => {
    computer?.leases.expire();
    operation.signal.throwIfAborted();
  };
  const sink: ItemSink<unknown> = {
    ready() {
      const wait = job.sink.ready();
      return wait && abortable(wait, operation.signal);
    },
    send(item) {
      validate();
      job.sink.send(item);
    },
  };
  const room = traffic.roomOf(principal, computer?.record.userId, operation.signal);
  const work = async (prepared: object) => {
    operation.step = 'working';
    if (computer && method.mutates && isWorkScope(method.scope)) onWork(computer, principal, terms.botId);
    operation.allow(method.endless ? Infinity : (method.deadlineMs?.(params) ?? CALL_MS_DEFAULT));
    const answerBytes = method.answerBytesMax?.(params);
    if (answerBytes !== undefined) await room.make(answerBytes, answerBytes);
    return (handlers[name] as Handler)(
      { ...prepared, principal, computer, operation, sink, makeRoom: room.make, upload, connection },
      params,
    );
  };

  const { botId, dependsOn } = terms;
  const precondition = () => {
    validate();
    if (computer) checkTerms(computer, terms);
  };

  let release: (() => void) | undefined;
  const endUse = wakesComputer(method.needs) ? computer?.activity.begin(botId) : undefined;
  try {
    let working: Promise<unknown>;
    if (computer && botId !== undefined && wakesComputer(method.needs)) {
      operation.allow(WAKE_MS_MAX);
      const admitted = await admit(computer, hooks, operation, { ...terms, botId }, desktopNeedOf(method, params));
      release = admitted.release;
      if (recording) await recording.admitted(admitted.call.desktop);
      begin(admitted.call.revision);
      // These handlers watch the signal themselves, so that after an abort they can still report how much ran.
      working = work(admitted.call);
    } else {
      precondition();
      release = botId === undefined ? undefined : computer?.fence.admit({ operation, botId, dependsOn });
      begin();
      working = abortable(work({ precondition }), operation.signal);
    }
    try {
      const result = await working;
      // An unfenced call that has finished keeps its result even if it was aborted, as when it revoked its own token.
      if (dependsOn.length > 0) validate();
      return result;
    } catch (error) {
      throw explainFailure(error, operation, { mutates: method.mutates === true, pinned: terms.expect });
    }
  } finally {
    release?.();
    room.release();
    endUse?.();
    operation.allow(Infinity);
  }
}
