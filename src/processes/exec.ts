import { unintelligible } from '../computers/guest-link.js';
import { deliver, type ItemSink } from '../fence/operation.js';
import type { OutputChunk } from '../protocol/methods/exec.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { ByteSink } from '../wire/byte-sink.js';
import { commandFor, type PlacedCall } from './command.js';

export async function runCommand(
  call: PlacedCall,
  params: Parsed<'exec.run'>,
  sink: ItemSink<OutputChunk>,
): Promise<Result<'exec.run'>> {
  const { operation, backend } = call;
  const { stdin, timeoutMs, maxOutputBytes } = params;
  const output = { stdout: new ByteSink(), stderr: new ByteSink() };
  const onItem = async (chunk: OutputChunk) => {
    if (output[chunk.stream].length + chunk.bytes.length > maxOutputBytes) throw unintelligible('exec');
    output[chunk.stream].append(chunk.bytes);
    if (params.stream) await deliver(sink, chunk);
  };

  operation.step = 'running the command';
  const request = { ...commandFor(call, params), stdin, timeoutMs, maxOutputBytes };
  const ended = await backend.link.call('exec', request, { signal: operation.signal, onItem });
  operation.progress = { started: true };
  return {
    ...ended,
    stdout: output.stdout.take(),
    stderr: output.stderr.take(),
    outputTruncated: Math.max(ended.stdoutBytes, ended.stderrBytes) > maxOutputBytes,
  };
}
