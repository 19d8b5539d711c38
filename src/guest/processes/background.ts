import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { Mutex } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';
import type { CallParams, CallResult } from '../../wire/calls.js';
import { HOME, OWN_DIRECTORY } from '../../wire/guest.js';
import { EXIT_TAIL_BYTES, PROCESSES_KEPT_MAX, type ProcessFacts, positionIn } from '../../wire/processes.js';
import type { Gate, Turn } from '../gate.js';
import { Log, readLog } from './log.js';
import { untilPrinted } from './output-wait.js';
import { openPromptOutput } from './pipes.js';
import { flushAll } from './relays.js';
import { startLastingJob } from './spawn.js';
import type { Suspensions } from './suspensions.js';
import { factsOf, type Job, membersOf } from './tree.js';

/** While this many processes run, another launch fails with `limit-exceeded`. */
const RUNNING_MAX = 256;

/** The log is a terminal only so that lines come at once. These keep programs from paging, colouring or buffering it. */
const PLAIN_OUTPUT = { TERM: 'dumb', NO_COLOR: '1', PAGER: 'cat', PYTHONUNBUFFERED: '1' };

interface Entry {
  facts: ProcessFacts;
  job: Job;
  ended: Promise<void>;
  readers: Set<(data: Buffer) => void>;
}

/** The path is also the process's key in `#entries`. */
function logPathOf({ key, processId }: { key: string; processId: string }): string {
  return `${HOME}/${OWN_DIRECTORY}/logs/${key}/${createHash('sha256').update(processId).digest('hex').slice(0, 16)}.log`;
}

function current(facts: ProcessFacts): ProcessFacts {
  return { ...facts, isStopped: !facts.exit && factsOf(facts.pid)?.isStopped };
}

/** Processes that outlive the call that launched them, and the daemon. */
export class BackgroundProcesses {
  readonly #entries = new Map<string, Entry>();
  readonly #launches = new Mutex();
  readonly #gate: Gate;
  readonly #suspensions: Suspensions;
  readonly #onExit: (facts: ProcessFacts) => void;

  constructor(gate: Gate, suspensions: Suspensions, onExit: (facts: ProcessFacts) => void) {
    this.#suspensions = suspensions;
    this.#onExit = onExit;
    this.#gate = gate;
  }

  list(): ProcessFacts[] {
    return [...this.#entries.values()].map(({ facts }) => current(facts));
  }

  /** The sessions of one Bot's running processes, or of everyone's. */
  sessions(key: string | undefined): number[] {
    return this.list().flatMap((facts) => (!facts.exit && (key ?? facts.key) === facts.key ? [facts.pid] : []));
  }

  inspect(params: CallParams<'process.inspect'>): CallResult<'process.inspect'> {
    const logPath = logPathOf(params);
    const facts = this.#entries.get(logPath)?.facts;
    const since = positionIn(facts?.launchId ?? params.launchId ?? '', params.since);
    const isGrowing = facts !== undefined && !facts.exit;
    return { process: facts && current(facts), log: readLog(logPath, params.tailBytes, { since, isGrowing }) };
  }

  async wait(params: CallParams<'process.wait'>, signal: AbortSignal): Promise<CallResult<'process.wait'>> {
    const logPath = logPathOf(params);
    const { facts, ended = Promise.resolve(), readers = new Set<never>() } = this.#entries.get(logPath) ?? {};
    const since = positionIn(facts?.launchId ?? params.launchId ?? '', params.since);
    return { matched: await untilPrinted({ logPath, ended, readers }, { ...params, since }, signal) };
  }

  async stop(params: CallParams<'process.stop'>, { signal }: Turn): Promise<void> {
    const entry = this.#entries.get(logPathOf({ key: params.fenceToken.key, processId: params.processId }));
    if (!entry) return;
    // Once the leader has exited, its pid may be reused as the id of an unrelated session.
    const members = membersOf(entry.facts.exit ? { ...entry.job, pid: -1 } : entry.job);
    await this.#suspensions.terminate(members, params.graceMs, signal);
    await entry.ended;
  }

  launch(params: CallParams<'process.launch'>, { guard }: Turn): Promise<ProcessFacts> {
    const { processId } = params;
    const { key } = params.fenceToken;
    const logPath = logPathOf({ key, processId });
    return this.#launches.run(async () => {
      this.#makeRoom(logPath);
      const log = new Log(logPath);
      const readers: Entry['readers'] = new Set();
      const pipe = await openPromptOutput(
        (data) => {
          log.append(data);
          for (const read of readers) read(data);
        },
        () => log.close(),
      ).catch((error: unknown) => {
        log.close();
        throw error;
      });
      try {
        const command = { ...params, env: { ...PLAIN_OUTPUT, ...params.env } };
        const { exit, cwd, ...job } = await startLastingJob(guard, command, ['ignore', pipe.writeEnd, pipe.writeEnd]);
        log.publish();
        const facts: ProcessFacts = {
          key,
          processId,
          launchId: job.id,
          pid: job.pid,
          cwd,
          logPath,
          startedAt: new Date().toISOString(),
        };
        const ended = exit.then(async (how) => {
          await flushAll([pipe], { pid: job.pid, argv: params.argv, members: membersOf(job) });
          const { text = '', end } = readLog(logPath, EXIT_TAIL_BYTES) ?? {};
          facts.exit = { ...how, logTail: text, logBytes: end, isInterrupted: this.#gate.isClosed || undefined };
          if (!facts.exit.isInterrupted) this.#onExit(facts);
        });
        this.#entries.delete(logPath);
        this.#entries.set(logPath, { facts, job, ended, readers });
        return facts;
      } finally {
        pipe.handedOver();
      }
    });
  }

  #makeRoom(logPath: string): void {
    const all = this.list();
    const running = all.filter(({ exit }) => !exit);
    if (running.some((facts) => facts.logPath === logPath)) {
      throw new ComputerError('conflict', 'A process with this id is still running.', {
        hint: 'Stop it, or choose another id.',
      });
    }
    if (running.length >= RUNNING_MAX) {
      throw new ComputerError('limit-exceeded', `This Computer already runs ${RUNNING_MAX} background processes.`);
    }
    const oldest = all.length >= PROCESSES_KEPT_MAX && all.find(({ exit }) => exit);
    if (!oldest) return;
    this.#entries.delete(oldest.logPath);
    rmSync(oldest.logPath, { force: true });
  }
}
