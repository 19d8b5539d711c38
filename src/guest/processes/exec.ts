import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink, writeFile } from 'node:fs/promises';
import { abortable, within } from '../../protocol/async.js';
import { ComputerError } from '../../protocol/errors.js';
import type { OutputChunk } from '../../protocol/methods/exec.js';
import type { CallParams, CallResult } from '../../wire/calls.js';
import { RUN_DIRECTORY } from '../../wire/guest.js';
import { openOutputPipe } from './pipes.js';
import { startJob } from './spawn.js';
import { membersOf, terminate } from './tree.js';

/** How long a command that has timed out gets to clean up after SIGTERM. A cancelled one gets no time. */
const TIMEOUT_GRACE_MS = 500;

/** Runs a foreground command. It is over when its first process exits; what that left in the background lives on. */
export async function exec(
  params: CallParams<'exec'>,
  signal: AbortSignal,
  onOutput: (chunk: OutputChunk) => void,
): Promise<CallResult<'exec'>> {
  const written = { stdout: 0, stderr: 0 };
  const pipeFor = (stream: OutputChunk['stream']) =>
    openOutputPipe((data) => {
      const room = params.maxOutputBytes - written[stream];
      if (room > 0) onOutput({ stream, bytes: data.subarray(0, room) });
      written[stream] += data.length;
    });

  const stdin = params.stdin && (await inputFile(params.stdin));
  const pipes = [await pipeFor('stdout'), await pipeFor('stderr')];
  let job: Awaited<ReturnType<typeof startJob>>;
  try {
    if (signal.aborted) throw ComputerError.from(signal.reason).with({ progress: { started: false } });
    job = await startJob(params, [stdin?.fd ?? 'ignore', ...pipes.map((pipe) => pipe.writeEnd)]);
  } finally {
    for (const pipe of pipes) pipe.handedOver();
    await stdin?.close();
  }

  let timedOut: boolean;
  try {
    const exited = abortable(job.exit, signal).then(() => false);
    timedOut = await within(params.timeoutMs, exited, () => true);
    if (timedOut) await terminate(membersOf(job), TIMEOUT_GRACE_MS);
  } catch (error) {
    await terminate(membersOf(job), 0);
    throw ComputerError.from(error).with({ progress: { started: true } });
  } finally {
    for (const pipe of pipes) pipe.finish();
  }
  return { ...(await job.exit), stdoutBytes: written.stdout, stderrBytes: written.stderr, timedOut, cwd: job.cwd };
}

/** A file rather than a pipe: the command may read it late, in part, or by opening `/dev/stdin`. */
async function inputFile(bytes: Uint8Array): Promise<FileHandle> {
  const path = `${RUN_DIRECTORY}/stdin-${randomUUID()}`;
  await writeFile(path, bytes);
  return open(path).finally(() => unlink(path));
}
