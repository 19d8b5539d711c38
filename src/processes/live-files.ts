/** Files and ports of the live Computer. Their bytes pass through, and their paths mean nothing on the host. */

import { ByteSink } from '../base/byte-sink.js';
import { MiB } from '../base/units.js';
import type { TenantCall } from '../computers/link/calls.js';
import { deliver, type ItemSink, type MakeRoom } from '../fence/operation.js';
import { ComputerError } from '../protocol/errors.js';
import { PAYLOAD_BYTES_MAX, UPLOAD_CHUNK_BYTES_MAX } from '../protocol/limits.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { type PlacedCall, workplaceOf } from './command.js';

type Chunks = ItemSink<{ bytes: Uint8Array }>;
type Upload = AsyncIterable<Uint8Array> | undefined;

export async function readFile(
  call: PlacedCall,
  { path, offset, length, stream }: Parsed<'file.read'>,
  { sink, makeRoom }: { sink: Chunks; makeRoom: MakeRoom },
): Promise<Result<'file.read'>> {
  const { backend, operation } = call;
  const gathered = new ByteSink();
  const onItem = async (bytes: Uint8Array) => {
    if (stream) return deliver(sink, { bytes });
    const size = gathered.length + bytes.length;
    const sizeMax = Math.min(length ?? Infinity, PAYLOAD_BYTES_MAX);
    if (await makeRoom(size, sizeMax)) gathered.expect(sizeMax);
    if (size <= PAYLOAD_BYTES_MAX) return gathered.append(bytes);
    throw new ComputerError('limit-exceeded', `One call returns at most ${PAYLOAD_BYTES_MAX / MiB} MiB.`, {
      hint: 'Read the file with `stream`, or in ranges with `offset` and `length`.',
    });
  };
  operation.step = 'reading the file';
  const params = { ...workplaceOf(call), path, offset, length };
  return {
    ...(await backend.link.call('file.read', params, { signal: operation.signal, onItem })),
    bytes: gathered.take(),
  };
}

export function writeFile(
  call: PlacedCall,
  { path, text, bytes, type, replace, offset, mode }: Parsed<'file.write'>,
  rest: Upload,
): Promise<Result<'file.write'>> {
  const { backend, operation } = call;
  operation.step = 'writing the file';
  const upload = chunksOf(text ?? bytes, rest);
  const params = { ...workplaceOf(call), path, type, replace, offset, mode };
  return backend.link.call('file.write', params, { signal: operation.signal, upload });
}

export function editFile(
  call: PlacedCall,
  { path, oldText, newText, all }: Parsed<'file.edit'>,
): Promise<Result<'file.edit'>> {
  const params = { ...workplaceOf(call), path, oldText, newText, all };
  return call.backend.link.call('file.edit', params, { signal: call.operation.signal });
}

export function listFiles(
  call: PlacedCall,
  { path, offset, length }: Parsed<'file.list'>,
): Promise<Result<'file.list'>> {
  return call.backend.link.call(
    'file.list',
    { ...workplaceOf(call), path, offset, length },
    { signal: call.operation.signal },
  );
}

export function openPort(
  { backend, operation }: TenantCall,
  { port, text, bytes }: Parsed<'port.open'>,
  rest: Upload,
  sink: Chunks,
) {
  const onItem = (chunk: Uint8Array) => deliver(sink, { bytes: chunk });
  // Without an upload the sending half stays open, since many servers drop a client that has closed it.
  const upload = chunksOf(
    text ?? bytes,
    rest ?? { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) },
  );
  return backend.link.call('port.open', { port }, { signal: operation.signal, upload, onItem });
}

async function* chunksOf(given: string | Uint8Array | undefined, rest: Upload): AsyncGenerator<Uint8Array> {
  const first = typeof given === 'string' ? Buffer.from(given) : given;
  for (let at = 0; first && at < first.length; at += UPLOAD_CHUNK_BYTES_MAX)
    yield first.subarray(at, at + UPLOAD_CHUNK_BYTES_MAX);
  if (rest) yield* rest;
}
