import type { Desktop } from '../computers/desktops.js';
import { unintelligible } from '../computers/guest-link.js';
import type { ItemSink, Operation } from '../fence/operation.js';
import type { OutputChunk } from '../protocol/methods/exec.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { commandFor } from './command.js';

export async function runCommand(
  operation: Operation,
  { link, tenant }: Desktop,
  params: Parsed<'exec.run'>,
  sink: ItemSink<OutputChunk>,
): Promise<Result<'exec.run'>> {
  const { stdin, timeoutMs, maxOutputBytes } = params;
  const output = { stdout: new Output(maxOutputBytes), stderr: new Output(maxOutputBytes) };
  const onItem = async (chunk: OutputChunk) => {
    output[chunk.stream].append(chunk.bytes);
    if (!params.stream) return;
    await sink.ready();
    sink.send(chunk);
  };

  operation.step = 'running the command';
  const request = { ...commandFor(tenant, params), stdin, timeoutMs, maxOutputBytes };
  const ended = await link.call('exec', request, { signal: operation.signal, onItem });
  operation.progress = { started: true };
  return {
    ...ended,
    stdout: output.stdout.bytes,
    stderr: output.stderr.bytes,
    outputTruncated: Math.max(ended.stdoutBytes, ended.stderrBytes) > maxOutputBytes,
  };
}

/** Gathers chunks by copying, since a tiny chunk that was kept would hold on to all the bytes that it arrived with. */
class Output {
  readonly #limit: number;
  #buffer = Buffer.alloc(0);
  #length = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get bytes(): Uint8Array {
    return this.#buffer.subarray(0, this.#length);
  }

  append(chunk: Uint8Array): void {
    const length = this.#length + chunk.length;
    if (length > this.#limit) throw unintelligible('exec');
    if (length > this.#buffer.length) this.#buffer = Buffer.concat([this.bytes], Math.min(this.#limit, length * 2));
    this.#buffer.set(chunk, this.#length);
    this.#length = length;
  }
}
