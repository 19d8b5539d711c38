import { within } from '../base/async.js';
import { ByteSink } from '../base/byte-sink.js';
import { SECOND_MS } from '../base/units.js';
import type { Backend } from '../computers/link/backend.js';
import { unintelligible } from '../computers/link/guest-link.js';
import { deliver, type ItemSink, type MakeRoom } from '../fence/operation.js';
import type { OutputChunk } from '../protocol/methods/exec.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { commandFor, type PlacedCall } from './command.js';
import { hintFor, hintWithoutDesktop } from './hints.js';

/** A working guest ends a command within this long of the command's timeout. */
const OVERDUE_MS = SECOND_MS;

const ANSWER_MS_MAX = 500;

/**
 * Sends SIGCONT to the guest only if it does not answer, since a checkpoint or a slow reader can also delay a command.
 */
function continueIfStopped(backend: Backend): Promise<unknown> {
  return within(ANSWER_MS_MAX, backend.link.call('hello', {}), () => backend.continueGuest());
}

export async function runCommand(
  call: PlacedCall,
  params: Parsed<'exec.run'>,
  { sink, makeRoom }: { sink: ItemSink<OutputChunk>; makeRoom: MakeRoom },
): Promise<Result<'exec.run'>> {
  const { operation, backend } = call;
  const { stdinText, timeoutMs, maxOutputBytes } = params;
  const stdin = stdinText === undefined ? params.stdin : Buffer.from(stdinText);
  const output = { stdout: new ByteSink(), stderr: new ByteSink() };
  let [liveBytes, roomBytes] = [0, 0];
  const onItem = async ({ keptBytes, ...chunk }: OutputChunk & { keptBytes?: number }) => {
    const { stream, bytes } = chunk;
    if (keptBytes === undefined) {
      liveBytes += bytes.length;
      if (!params.stream || liveBytes > 2 * maxOutputBytes) throw unintelligible('exec');
      return deliver(sink, chunk);
    }
    roomBytes ||= Math.min(keptBytes, 2 * maxOutputBytes);
    const gathered = output.stdout.length + output.stderr.length + bytes.length;
    if (gathered > roomBytes || output[stream].length + bytes.length > maxOutputBytes) throw unintelligible('exec');
    if (await makeRoom(roomBytes, roomBytes)) output[stream].expect(Math.min(roomBytes, maxOutputBytes));
    output[stream].append(bytes);
  };

  operation.step = 'running the command';
  const request = { ...commandFor(call, params), stdin, timeoutMs, maxOutputBytes, isLive: params.stream };
  // If this fails, the heartbeat finds the guest unresponsive and breaks the link.
  const overdue = setTimeout(() => continueIfStopped(backend).catch(() => {}), timeoutMs + OVERDUE_MS);
  const ended = await backend.link
    .call('exec', request, { signal: operation.signal, onItem })
    .finally(() => clearTimeout(overdue));
  operation.progress = { started: true };
  const stderr = output.stderr.take();
  return {
    ...ended,
    hint: hintFor(ended.exitCode) ?? (call.desktop ? undefined : hintWithoutDesktop(stderr)),
    stdout: output.stdout.take(),
    stderr,
    outputTruncated: Math.max(ended.stdoutBytes, ended.stderrBytes) > maxOutputBytes,
  };
}
