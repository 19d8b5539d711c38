import type { Backend } from '../computers/backend.js';
import { unintelligible } from '../computers/guest-link.js';
import { deliver, type ItemSink, type MakeRoom } from '../fence/operation.js';
import { within } from '../protocol/async.js';
import { SECOND_MS } from '../protocol/limits.js';
import type { OutputChunk } from '../protocol/methods/exec.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { ByteSink } from '../wire/byte-sink.js';
import { commandFor, type PlacedCall } from './command.js';
import { hintFor } from './hints.js';

/** A guest that runs has ended a command by this long after its timeout. */
const OVERDUE_MS = SECOND_MS;

const ANSWER_MS_MAX = 500;

/** A command may also be late because of a checkpoint, or a slow reader. */
function continueIfStopped(backend: Backend): Promise<unknown> {
  return within(ANSWER_MS_MAX, backend.link.call('hello', {}), () => backend.continueGuest());
}

export async function runCommand(
  call: PlacedCall,
  params: Parsed<'exec.run'>,
  { sink, makeRoom }: { sink: ItemSink<OutputChunk>; makeRoom: MakeRoom },
): Promise<Result<'exec.run'>> {
  const { operation, backend } = call;
  const { stdin, timeoutMs, maxOutputBytes } = params;
  const output = { stdout: new ByteSink(), stderr: new ByteSink() };
  const onItem = async (chunk: OutputChunk) => {
    if (output[chunk.stream].length + chunk.bytes.length > maxOutputBytes) throw unintelligible('exec');
    output[chunk.stream].append(chunk.bytes);
    await makeRoom(output.stdout.length + output.stderr.length, 2 * maxOutputBytes);
    if (params.stream) await deliver(sink, chunk);
  };

  operation.step = 'running the command';
  const request = { ...commandFor(call, params), stdin, timeoutMs, maxOutputBytes };
  // If this fails, the link's heartbeat gives the guest up.
  const overdue = setTimeout(() => continueIfStopped(backend).catch(() => {}), timeoutMs + OVERDUE_MS);
  const ended = await backend.link
    .call('exec', request, { signal: operation.signal, onItem })
    .finally(() => clearTimeout(overdue));
  operation.progress = { started: true };
  return {
    ...ended,
    hint: hintFor(ended.exitCode),
    stdout: output.stdout.take(),
    stderr: output.stderr.take(),
    outputTruncated: Math.max(ended.stdoutBytes, ended.stderrBytes) > maxOutputBytes,
  };
}
