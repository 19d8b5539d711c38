import { delay } from '../base/async.js';
import type { Computer } from '../computers/computer.js';
import { botKeyOf } from '../computers/ids.js';
import type { Backend } from '../computers/link/backend.js';
import type { ComputerRecord } from '../computers/record.js';
import type { EventLog } from '../events/event-log.js';
import type { Operation } from '../fence/operation.js';
import { ComputerError } from '../protocol/errors.js';
import type { ProcessInfo } from '../protocol/methods/process.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { State } from '../state/state.js';
import type { SecretKey } from '../stores/secret-key.js';
import { type LogCursor, type LogPart, type ProcessFacts, positionIn } from '../wire/processes.js';
import { commandFor, type PlacedCall } from './command.js';
import { hintFor } from './hints.js';
import type { ProcessRecord, ProcessTable } from './process-table.js';
import { Restarts } from './restarts.js';

const POLL_MS = 50;

/** A cursor has this much of the launch's random id. */
const LAUNCH_CHARACTERS = 8;

interface Parts {
  table: ProcessTable;
  events: EventLog;
  state: State;
  key: SecretKey;
  /** Readies the backend for a command of this Bot's, as the admission of a call does. */
  ready(backend: Backend, botId: string): Promise<Pick<PlacedCall, 'tenant' | 'fenceToken'>>;
}

/** Background processes. The guest runs them, and the table keeps their records after the guest is gone. */
export class BackgroundProcesses {
  readonly #table: ProcessTable;
  readonly #events: EventLog;
  readonly #restarts: Restarts;
  /** A cache, by Computer. The idle reaper asks every second, so the table is read again only after a change. */
  readonly #keepingAwake = new Map<string, { generation: number; keepers: { key: string; until: number }[] }>();

  constructor({ table, events, state, key, ready }: Parts) {
    this.#table = table;
    this.#events = events;
    this.#restarts = new Restarts(state, key, async (backend, launch) => {
      const { fenceToken, tenant } = await ready(backend, launch.botId);
      const isWanted = () => this.#restarts.has(backend.computerId, launch);
      if (!isWanted()) return;
      const { processId, params, workplace } = launch;
      const request = { ...commandFor({ backend, tenant, fenceToken, workplace }, params), processId };
      this.#record(backend, await backend.link.call('process.launch', request));
      if (!isWanted()) await backend.link.call('process.stop', { fenceToken, processId, graceMs: 0 });
    });
  }

  /** Records exits from now on, and those that happened while no daemon was listening. */
  follow(backend: Backend): void {
    backend.onEvent((event) => event.type === 'process-exited' && this.#record(backend, event.process));
    // If this fails because the link broke, `follow` is called again for the next link.
    this.#refresh(backend).then(
      (live) => {
        for (const named of this.#restarts.list(backend.computerId)) {
          const isNamed = ({ key, processId }: ProcessFacts) =>
            key === botKeyOf(named.botId) && processId === named.processId;
          if (!live.some((facts) => isNamed(facts) && !facts.exit)) void this.#restarts.schedule(backend, named);
        }
      },
      () => {},
    );
  }

  /** The next Computer starts clean. */
  forgetRestarts(computerId: string): void {
    for (const named of this.#restarts.list(computerId)) this.#restarts.forget(computerId, named);
  }

  async launch(call: PlacedCall, params: Parsed<'process.launch'>): Promise<Result<'process.launch'>> {
    const { backend, operation } = call;
    operation.step = 'launching the process';
    const { botId, processId, command, strict, cwd, env } = params;
    const launch = { botId, processId, workplace: call.workplace, params: { command, strict, cwd, env } };
    if (params.restart) this.#restarts.requireRoom(backend.computerId, launch);
    const request = { ...commandFor(call, params), processId };
    const facts = await backend.link.call('process.launch', request, { signal: operation.signal });
    operation.progress = { started: true };
    if (params.restart) this.#restarts.remember(backend.computerId, launch);
    else this.#restarts.forget(backend.computerId, launch);
    this.#record(backend, facts);
    // The news of its exit may have overtaken the answer.
    const { exit } = this.#table.find(backend.computerId, facts.key, processId) ?? {};
    if (exit) this.#restarts.noteExit(backend, launch, exit);
    if (params.keepAwakeMs) this.#table.keepAwake(backend.computerId, facts.launchId, Date.now() + params.keepAwakeMs);
    return launched({ ...facts, generation: backend.generation });
  }

  keepsAwake({ id, backendGeneration: generation }: ComputerRecord, botId?: string): boolean {
    const known = this.#keepingAwake.get(id);
    const keepers = known?.generation === generation ? known.keepers : this.#table.keepingAwake(id, generation);
    this.#keepingAwake.set(id, { generation, keepers });
    return keepers.some(({ key, until }) => until > Date.now() && (botId === undefined || key === botKeyOf(botId)));
  }

  async list(computer: Computer, botId: string): Promise<ProcessInfo[]> {
    const { record, lifecycle } = computer;
    const backend = await lifecycle.running();
    const live = backend ? await this.#refresh(backend) : [];
    return this.#table
      .list(record.id, botKeyOf(botId))
      .map((process) => this.#describe(process, computer, botId, live));
  }

  async inspect(
    computer: Computer,
    { botId, processId, tailBytes, since: cursor }: Parsed<'process.inspect'>,
  ): Promise<Result<'process.inspect'>> {
    const { record, lifecycle, activity } = computer;
    const key = botKeyOf(botId);
    // A caller who inspects a live process is waiting for it. So the call counts as use, and resumes a paused Computer.
    const known = this.#table.find(record.id, key, processId);
    const isAwaited = known !== undefined && describe(known, computer, []).alive;
    if (isAwaited) activity.touch(botId);
    const backend = await (isAwaited && lifecycle.state === 'paused' ? lifecycle.adopt() : lifecycle.running());
    const since = parseCursor(cursor);
    const live = await backend?.link.call('process.inspect', {
      key,
      processId,
      tailBytes,
      since,
      launchId: known?.launchId,
    });
    if (backend && live?.process) this.#record(backend, live.process);
    const process = this.#table.find(record.id, key, processId);
    if (!process) {
      throw new ComputerError('not-found', 'This Bot has no process with that id.', {
        hint: '`process.list` shows those it has.',
      });
    }
    const position = positionIn(process.launchId, since);
    const { text, start, end } = live?.log ?? recordedLog(process, position, tailBytes);
    return {
      ...this.#describe(process, computer, botId, live?.process ? [live.process] : []),
      logTail: text,
      cursor: `${process.launchId.slice(-LAUNCH_CHARACTERS)}:${end}`,
      skippedBytes: Math.max(0, start - position),
    };
  }

  async wait(
    computer: Computer,
    params: Parsed<'process.wait'>,
    { signal }: Operation,
  ): Promise<Result<'process.wait'>> {
    const { botId, processId, pattern, timeoutMs } = params;
    const { lifecycle, activity } = computer;
    const deadline = performance.now() + timeoutMs;
    const isToCome = () => lifecycle.guest && this.#restarts.has(computer.record.id, params);
    const endUse = lifecycle.guest && activity.begin(botId);
    try {
      // Just after a rebind, a process with `restart` has not been started yet.
      const look = () => this.inspect(computer, { ...params, tailBytes: 0 });
      while ((await look()).status === 'unknown' && isToCome() && performance.now() < deadline)
        await delay(POLL_MS, signal);
      const backend = await lifecycle.running();
      const { launchId } = this.#table.find(computer.record.id, botKeyOf(botId), processId) ?? {};
      const timeLeftMs = Math.max(0, Math.ceil(deadline - performance.now()));
      const request = {
        key: botKeyOf(botId),
        processId,
        launchId,
        pattern,
        since: parseCursor(params.since),
        timeoutMs: timeLeftMs,
      };
      const answer = await backend?.link.call('process.wait', request, { signal }).catch((error: unknown) => {
        if (!backend.link.ended.aborted) throw error;
      });
      const matched = pattern === undefined ? undefined : answer?.matched;
      const found = await this.inspect(computer, params);
      return { ...found, matched, timedOut: !matched && found.alive && performance.now() >= deadline };
    } finally {
      endUse?.();
    }
  }

  async stop(
    computer: Computer,
    params: Parsed<'process.stop'>,
    { signal }: Operation,
  ): Promise<Result<'process.stop'>> {
    const { botId, processId, graceMs } = params;
    this.#restarts.forget(computer.record.id, params);
    const fenceToken = { key: botKeyOf(botId), epoch: computer.leases.epochOf(botId) };
    const backend = computer.lifecycle.guest && (await computer.lifecycle.adopt());
    await backend?.link.call('process.stop', { fenceToken, processId, graceMs }, { signal });
    return this.inspect(computer, params);
  }

  async #refresh(backend: Backend): Promise<ProcessFacts[]> {
    const { processes } = await backend.link.call('process.list', {});
    for (const facts of processes) this.#record(backend, facts);
    return processes;
  }

  #describe(process: ProcessRecord, computer: Computer, botId: string, live: ProcessFacts[]): ProcessInfo {
    const [info, named] = [describe(process, computer, live), { botId, processId: process.processId }];
    if (!this.#restarts.has(computer.record.id, named)) return info;
    const failure = computer.lifecycle.linked && this.#restarts.failureOf(computer.lifecycle.linked, named);
    return { ...info, restart: true, hint: failure ? `It could not be started again: ${failure}` : info.hint };
  }

  #record(backend: Backend, facts: ProcessFacts): void {
    const { computerId, userId, forkId, generation, tenants } = backend;
    this.#keepingAwake.delete(computerId);
    const tenant = tenants.list().find(({ key }) => key === facts.key);
    if (!tenant || !this.#table.record(computerId, { ...facts, generation }) || !facts.exit) return;
    const { exitCode, signal, killedFor, isInterrupted } = facts.exit;
    if (!isInterrupted)
      this.#restarts.noteExit(backend, { botId: tenant.botId, processId: facts.processId }, facts.exit);
    this.#events.announcerFor(userId, forkId)(
      { type: 'process.exited', processId: facts.processId, exitCode, signal, killedFor },
      tenant.botId,
    );
  }
}

function parseCursor(cursor: string | undefined): LogCursor | undefined {
  const [launch, position] = cursor?.split(':') ?? [];
  return launch === undefined ? undefined : { launch, position: Number(position) };
}

/** From the end of the log that was recorded with the exit. */
function recordedLog({ exit }: ProcessRecord, since: number, tailBytes: number): LogPart {
  const tail = Buffer.from(exit?.logTail ?? '');
  const end = Math.max(since, exit?.logBytes ?? tail.length);
  const length = Math.min(tail.length, tailBytes, end - since);
  return { text: tail.subarray(tail.length - length).toString(), start: end - length, end };
}

function launched({ processId, pid, logPath, generation, cwd, startedAt }: ProcessRecord): Result<'process.launch'> {
  return { processId, pid, logPath, generation, cwd, startedAt };
}

function describe(process: ProcessRecord, { record, lifecycle }: Computer, live: ProcessFacts[]): ProcessInfo {
  const { exit, generation, launchId } = process;
  const isStopped = live.some((facts) => facts.launchId === launchId && facts.isStopped);
  const status = exit ? 'exited' : lifecycle.guest && record.backendGeneration === generation ? 'running' : 'unknown';
  return {
    ...launched(process),
    status,
    alive: status === 'running',
    paused: status === 'running' && (lifecycle.state === 'paused' || isStopped),
    exitCode: exit?.exitCode,
    signal: exit?.signal,
    killedFor: exit?.killedFor,
    hint: hintFor(exit?.exitCode),
  };
}
