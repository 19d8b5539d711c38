import type { Computer } from '../computers/computer.js';
import { botKeyOf } from '../computers/ids.js';
import type { Backend } from '../computers/link/backend.js';
import type { ComputerRecord } from '../computers/record.js';
import type { EventLog } from '../events/event-log.js';
import type { Operation } from '../fence/operation.js';
import { ComputerError } from '../protocol/errors.js';
import type { ProcessInfo } from '../protocol/methods/process.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { ProcessFacts } from '../wire/processes.js';
import { commandFor, type PlacedCall } from './command.js';
import { hintFor } from './hints.js';
import type { ProcessRecord, ProcessTable } from './process-table.js';

/** Background processes. The guest runs them, and the table keeps their records after the guest is gone. */
export class BackgroundProcesses {
  readonly #table: ProcessTable;
  readonly #events: EventLog;
  /** A cache, by Computer. The idle reaper asks every second, so the table is read again only after a change. */
  readonly #keepingAwake = new Map<string, { generation: number; keepers: { key: string; until: number }[] }>();

  constructor(table: ProcessTable, events: EventLog) {
    this.#table = table;
    this.#events = events;
  }

  /** Records exits from now on, and those that happened while no daemon was listening. */
  follow(backend: Backend): void {
    backend.onEvent((event) => event.type === 'process-exited' && this.#record(backend, event.process));
    // If this fails because the link broke, `follow` is called again for the next link.
    this.#refresh(backend).catch(() => {});
  }

  async launch(call: PlacedCall, params: Parsed<'process.launch'>): Promise<Result<'process.launch'>> {
    const { backend, operation } = call;
    operation.step = 'launching the process';
    const request = { ...commandFor(call, params), processId: params.processId };
    const facts = await backend.link.call('process.launch', request, { signal: operation.signal });
    operation.progress = { started: true };
    this.#record(backend, facts);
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
    return this.#table.list(record.id, botKeyOf(botId)).map((process) => describe(process, computer, live));
  }

  async inspect(
    computer: Computer,
    { botId, processId, tailBytes }: Parsed<'process.inspect'>,
  ): Promise<Result<'process.inspect'>> {
    const { record, lifecycle, activity } = computer;
    const key = botKeyOf(botId);
    // A caller who inspects a live process is waiting for it. So the call counts as use, and resumes a paused Computer.
    const known = this.#table.find(record.id, key, processId);
    const isAwaited = known !== undefined && describe(known, computer, []).alive;
    if (isAwaited) activity.touch(botId);
    const backend = await (isAwaited && lifecycle.state === 'paused' ? lifecycle.adopt() : lifecycle.running());
    const live = await backend?.link.call('process.inspect', { key, processId, tailBytes });
    if (backend && live?.process) this.#record(backend, live.process);
    const process = this.#table.find(record.id, key, processId);
    if (!process) {
      throw new ComputerError('not-found', 'This Bot has no process with that id.', {
        hint: '`process.list` shows those it has.',
      });
    }
    const recorded = Buffer.from(process.exit?.logTail ?? '');
    return {
      ...describe(process, computer, live?.process ? [live.process] : []),
      logTail: live?.logTail ?? recorded.subarray(Math.max(0, recorded.length - tailBytes)).toString(),
    };
  }

  async stop(
    computer: Computer,
    params: Parsed<'process.stop'>,
    { signal }: Operation,
  ): Promise<Result<'process.stop'>> {
    const { botId, processId, graceMs } = params;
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

  #record({ computerId, userId, forkId, generation, tenants }: Backend, facts: ProcessFacts): void {
    this.#keepingAwake.delete(computerId);
    const tenant = tenants.list().find(({ key }) => key === facts.key);
    if (!tenant || !this.#table.record(computerId, { ...facts, generation }) || !facts.exit) return;
    const { exitCode, signal, killedFor } = facts.exit;
    this.#events.announcerFor(userId, forkId)(
      { type: 'process.exited', processId: facts.processId, exitCode, signal, killedFor },
      tenant.botId,
    );
  }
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
