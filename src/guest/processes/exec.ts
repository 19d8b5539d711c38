import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink, writeFile } from 'node:fs/promises';
import { abortable, within } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';
import type { OutputChunk } from '../../protocol/methods/exec.js';
import type { CallParams, CallResult } from '../../wire/calls.js';
import { RUN_DIRECTORY } from '../../wire/guest.js';
import type { Turn } from '../gate.js';
import { openLaterOutput } from './later-output.js';
import { type Emit, Outbox } from './outbox.js';
import { type OutputPipe, openOutputPipe } from './pipes.js';
import { flushAll } from './relays.js';
import { startJob } from './spawn.js';
import type { Suspensions } from './suspensions.js';
import { factsOf, killAll, membersOf } from './tree.js';

/** How long a command that has timed out gets to clean up after SIGTERM. A cancelled one gets no time. */
const TIMEOUT_GRACE_MS = 500;

/** Runs a foreground command, which is over when its first process exits. Its background processes keep running. */
export async function exec(
  params: CallParams<'exec'>,
  { signal }: Turn,
  emit: Emit,
  suspensions: Suspensions,
): Promise<CallResult<'exec'>> {
  const written = { stdout: 0, stderr: 0 };
  const outbox = new Outbox(emit, params.isLive);
  let over = false;
  let later: ReturnType<typeof openLaterOutput>;
  let openPipes = 2;
  const pipeFor = (stream: OutputChunk['stream']) =>
    openOutputPipe(
      (data) => {
        if (over) return later?.log.append(data);
        const room = params.maxOutputBytes - written[stream];
        if (room > 0) outbox.add(stream, data.subarray(0, room));
        written[stream] += data.length;
      },
      () => --openPipes === 0 && later?.log.close(),
    );

  const stdin = params.stdin && (await inputFile(params.stdin));
  const pipes: OutputPipe[] = [];
  let job: Awaited<ReturnType<typeof startJob>>;
  try {
    for (const stream of ['stdout', 'stderr'] as const) pipes.push(await pipeFor(stream));
    if (signal.aborted) notStarted(signal.reason);
    job = await startJob(params, [stdin?.fd ?? 'ignore', ...pipes.map((pipe) => pipe.writeEnd)]);
  } finally {
    for (const pipe of pipes) pipe.handedOver();
    await stdin?.close();
  }

  const members = membersOf(job);
  let timedOut: boolean;
  let hasWriters: boolean;
  try {
    const deadline = performance.now() + params.timeoutMs;
    const exited = abortable(job.exit, signal).then(() => false);
    // If the guest itself was stopped, the timer may fire although the command has already ended.
    timedOut = await within(params.timeoutMs, exited, () => factsOf(job.pid) !== undefined);
    timedOut ||= !(await flushAll(pipes, { pid: job.pid, argv: params.argv, members }, { deadline, signal }));
    if (timedOut) await suspensions.terminate(members, TIMEOUT_GRACE_MS);
  } catch (error) {
    await killAll(members);
    throw hadStarted(error);
  } finally {
    hasWriters = pipes.map((pipe) => pipe.flush()).includes('open');
    over = true;
  }
  if (hasWriters) later = openLaterOutput();
  await abortable(outbox.finish(), signal).catch((error: unknown) => Promise.reject(hadStarted(error)));
  const counts = { stdoutBytes: written.stdout, stderrBytes: written.stderr };
  return { ...(await job.exit), ...counts, laterOutputPath: later?.path, timedOut, cwd: job.cwd };
}

/** A file rather than a pipe: the command may read it late, in part, or by opening `/dev/stdin`. */
async function inputFile(bytes: Uint8Array): Promise<FileHandle> {
  const path = `${RUN_DIRECTORY}/stdin-${randomUUID()}`;
  await writeFile(path, bytes);
  return open(path).finally(() => unlink(path));
}

export function notStarted(error: unknown): never {
  throw ComputerError.from(error).with({ progress: { started: false } });
}

function hadStarted(error: unknown): ComputerError {
  return ComputerError.from(error).with({ progress: { started: true } });
}
