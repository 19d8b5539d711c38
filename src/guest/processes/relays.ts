/** Waiting for output that an ended command has left with a process substitution, as in `exec > >(tee log)`. */
import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { OutputPipe } from './pipes.js';
import { factsOf, type ProcessFacts, programOf, readProc } from './tree.js';

const POLL_MS = 2;

/** A relay that something in the background still writes to may never rest, and is waited for only this long. */
const RESTLESS_MS_MAX = 250;

/** What only may be a relay is waited for no longer than this. */
const DOUBTFUL_MS_MAX = { asleep: SECOND_MS, inAll: 5 * SECOND_MS };

/** A relay that takes its time is looked at less often. */
const SLOW_POLL_MS = 50;

const [SIGINT_BIT, SIGQUIT_BIT] = [2n, 4n];
const OWNER_WRITES = 0o200;

interface EndedJob {
  pid: number;
  argv: string[];
  members(): number[];
}

/**
 * Bash has a command that it starts with `&` ignore SIGINT and SIGQUIT, and a process substitution not. A server may then
 * catch SIGINT, and a shell ignores SIGQUIT in any case.
 */
function isInBackground(pid: number): boolean {
  const [, ignored = '0'] = /^SigIgn:\s+(\w+)/m.exec(readProc(pid, 'status')) ?? [];
  return (BigInt(`0x${ignored}`) & (programOf(pid) === 'bash' ? SIGINT_BIT : SIGINT_BIT | SIGQUIT_BIT)) !== 0n;
}

/**
 * A server can look like a relay: one that a script has started with the script's own input, or Node, which resets every
 * signal. But a shell that runs on is a substitution, and so is a program that the command names in one.
 */
function isCertain({ pid, hasExecuted }: ProcessFacts, { argv }: EndedJob): boolean {
  if (!hasExecuted) return programOf(pid) === 'bash';
  const name = readProc(pid, 'comm').trim();
  const [, ...substitutions] = argv.join(' ').split('>(');
  return substitutions.some((text) => text.split(')')[0]?.includes(name));
}

/** The pipe that the process has as its input, and those that it can write to. */
function pipesOf(pid: number): { input?: string; outputs: string[] } {
  const directory = `/proc/${pid}/fd`;
  try {
    const pipes = readdirSync(directory)
      .map((descriptor) => ({ descriptor, name: readlinkSync(`${directory}/${descriptor}`) }))
      .filter(({ name }) => name.startsWith('pipe:'));
    return {
      input: pipes.find(({ descriptor }) => descriptor === '0')?.name,
      outputs: pipes.flatMap(({ descriptor, name }) =>
        lstatSync(`${directory}/${descriptor}`).mode & OWNER_WRITES ? name : [],
      ),
    };
  } catch {
    return { outputs: [] };
  }
}

/** `isEnding`: it has been written all that it will get. `isBusy`: it may be passing something on, or starting. */
function relaysOf(job: EndedJob): { isEnding: boolean; isBusy: boolean; isCertain: boolean }[] {
  const all = job
    .members()
    .flatMap((pid) => factsOf(pid) ?? [])
    .map((facts) => ({ ...facts, ...pipesOf(facts.pid) }));
  const written = new Set(all.flatMap(({ outputs }) => outputs));
  return all
    .filter(({ pid, session, isStopped }) => session === job.pid && !isStopped && !isInBackground(pid))
    .map(({ input, ...facts }) => ({
      isEnding: input !== undefined && !written.has(input),
      isBusy: facts.state !== 'S' && (input !== undefined || !facts.hasExecuted),
      isCertain: isCertain(facts, job),
    }));
}

/**
 * Delivers all of an ended command's output, and resolves to false if `deadline` comes first. What runs in the background
 * is not waited for.
 */
export async function flushAll(
  pipes: OutputPipe[],
  job: EndedJob,
  { deadline = Infinity, signal }: { deadline?: number; signal?: AbortSignal } = {},
): Promise<boolean> {
  const flush = () => pipes.map((pipe) => pipe.flush()).every((state) => state === 'ended');
  const start = performance.now();
  for (let rests = 0, owedAt = start, busyAt = start; !flush(); ) {
    const relays = relaysOf(job);
    const now = performance.now();
    const isBusy = relays.some((relay) => relay.isBusy);
    if (isBusy) busyAt = now;
    const mayDoubt = now - busyAt < DOUBTFUL_MS_MAX.asleep && now - start < DOUBTFUL_MS_MAX.inAll;
    const ending = relays.filter(({ isEnding }) => isEnding);
    if (now > deadline && ending.length > 0) return !ending.some((relay) => relay.isCertain);
    const isOwed = ending.some((relay) => relay.isCertain || mayDoubt);
    if (isOwed) owedAt = now;
    // The processes are not looked at in one instant, so output may have passed from a later one to an earlier one.
    rests = isOwed || isBusy ? 0 : rests + 1;
    if (rests === 2 || now - owedAt > RESTLESS_MS_MAX) break;
    await delay(now - start < SECOND_MS ? POLL_MS : SLOW_POLL_MS, signal);
  }
  flush();
  return true;
}
