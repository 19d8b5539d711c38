/** Waiting for output that an ended command has left with a process substitution, as in `exec > >(tee log)`. */
import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { delay } from '../../protocol/async.js';
import { SECOND_MS } from '../../protocol/limits.js';
import type { OutputPipe } from './pipes.js';
import { factsOf, readProc } from './tree.js';

const POLL_MS = 2;

/** A relay that something in the background still writes to may never rest, and is waited for only this long. */
const RESTLESS_MS_MAX = 250;

/** A server that was started at the end of a pipeline can look like a relay, so none is waited for beyond this. */
const ENDING_MS_MAX = { asleep: SECOND_MS, inAll: 5 * SECOND_MS };

const SIGINT_BIT = 2n;
const OWNER_WRITES = 0o200;

/** Bash has a command that it starts with `&` ignore SIGINT, and a process substitution not. */
function isInBackground(pid: number): boolean {
  const [, ignored = '0'] = /^SigIgn:\s+(\w+)/m.exec(readProc(pid, 'status')) ?? [];
  return (BigInt(`0x${ignored}`) & SIGINT_BIT) !== 0n;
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

/** `isEnding`: a relay has been written all that it will get. `isBusy`: one may be passing something on, or starting. */
function relaysAmong(members: number[], session: number): { isEnding: boolean; isBusy: boolean } {
  const all = members.flatMap((pid) => factsOf(pid) ?? []).map((facts) => ({ ...facts, ...pipesOf(facts.pid) }));
  const written = new Set(all.flatMap(({ outputs }) => outputs));
  const relays = all.filter((member) => member.session === session && !member.isStopped && !isInBackground(member.pid));
  return {
    isEnding: relays.some(({ input }) => input !== undefined && !written.has(input)),
    isBusy: relays.some(({ input, state, hasExecuted }) => state !== 'S' && (input !== undefined || !hasExecuted)),
  };
}

/** Delivers all of an ended command's output. What runs in the background is not waited for. */
export async function drainAll(
  pipes: OutputPipe[],
  job: { pid: number; members(): number[] },
  signal?: AbortSignal,
): Promise<void> {
  const drain = () => pipes.map((pipe) => pipe.drain()).every((state) => state === 'ended');
  const start = performance.now();
  for (let rests = 0, endingAt = start, busyAt = start; !drain(); await delay(POLL_MS, signal)) {
    const { isEnding, isBusy } = relaysAmong(job.members(), job.pid);
    const now = performance.now();
    if (isEnding) endingAt = now;
    if (isBusy) busyAt = now;
    // The processes are not looked at in one instant, so output may have passed from a later one to an earlier one.
    rests = isEnding || isBusy ? 0 : rests + 1;
    const isOverdue =
      now - endingAt > RESTLESS_MS_MAX || now - busyAt > ENDING_MS_MAX.asleep || now - start > ENDING_MS_MAX.inAll;
    if (rests === 2 || isOverdue) return void drain();
  }
}
