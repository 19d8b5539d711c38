/**
 * Waits for output that is still passing through a relay when its command ends. A relay is a process substitution, such
 * as the `tee` in `exec > >(tee log)`.
 */
import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { OutputPipe } from './pipes.js';
import { factsOf, type ProcessFacts, programOf, readProc } from './tree.js';

const POLL_MS = 2;

/** A relay that a background process still writes to may never go idle, and is waited for only this long. */
const RESTLESS_MS_MAX = 250;

/** The longest wait for a process that might be a relay, but might also be a server. */
const DOUBTFUL_MS_MAX = { asleep: SECOND_MS, inAll: 5 * SECOND_MS };

/** After the first second, relays are polled less often. */
const SLOW_POLL_MS = 50;

const [SIGINT_BIT, SIGQUIT_BIT] = [2n, 4n];
const OWNER_WRITES = 0o200;

interface EndedJob {
  pid: number;
  argv: string[];
  members(): number[];
}

/**
 * Bash makes a command started with `&` ignore SIGINT and SIGQUIT, but does not do that for a process substitution. A
 * server may later install a SIGINT handler, so either ignored signal counts. Bash itself always ignores SIGQUIT, so
 * for bash only SIGINT counts.
 */
function isInBackground(pid: number): boolean {
  const [, ignored = '0'] = /^SigIgn:\s+(\w+)/m.exec(readProc(pid, 'status')) ?? [];
  return (BigInt(`0x${ignored}`) & (programOf(pid) === 'bash' ? SIGINT_BIT : SIGINT_BIT | SIGQUIT_BIT)) !== 0n;
}

/**
 * Whether the process is certainly a relay. A server can look like one: a script may start it with the script's own
 * stdin, and Node resets every ignored signal. Two cases are certain: a forked bash that has not called exec, and a
 * program that the command names inside `>(…)`.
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

/** `isEnding`: the relay's input pipe has no writer left. `isBusy`: the relay may be copying output, or starting up. */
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
 * Delivers all of an ended command's output, and resolves to false if `deadline` comes first. Background processes are
 * not waited for.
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
    // Output can move between processes while they are sampled one by one, so two idle rounds in a row are needed.
    rests = isOwed || isBusy ? 0 : rests + 1;
    if (rests === 2 || now - owedAt > RESTLESS_MS_MAX) break;
    await delay(now - start < SECOND_MS ? POLL_MS : SLOW_POLL_MS, signal);
  }
  flush();
  return true;
}
