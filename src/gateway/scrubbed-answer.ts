/** An answer from a secret's host, as the Computer may see it. */
import type { IncomingMessage } from 'node:http';
import { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { Receiver, Sender } from 'ws';
import { MiB } from '../base/units.js';
import { type Adapted, type Header, headersOf, without } from '../wire/http-relay.js';
import type { Swaps } from './swaps.js';

/** A WebSocket's message is scrubbed whole, so a larger one from the server ends the connection. */
const MESSAGE_BYTES_MAX = 8 * MiB;

const CONTROL_BYTES_MAX = 125;
const OPCODES = { text: 1, binary: 2, close: 8, ping: 9, pong: 10 };
const NO_CLOSE_CODE = 1005;

const DECODERS = new Map<string, () => Transform>([
  ...['gzip', 'x-gzip', 'deflate'].map((name) => [name, createUnzip] as const),
  ['br', createBrotliDecompress],
]);

/** The request's headers, without the offers that would make the answer unreadable. */
export function askingPlainly(headers: Header[]): Header[] {
  return [...without(headers, /^(accept-encoding|sec-websocket-extensions)$/i), ['Accept-Encoding', 'identity']];
}

export function scrubbedAnswer(answer: IncomingMessage, swaps: Swaps, method?: string): Adapted {
  const { statusCode, statusMessage = '' } = answer;
  const headers = headersOf(answer).map(([name, value]): Header => [swaps.scrub(name), swaps.scrub(value)]);
  const head = { statusMessage: swaps.scrub(statusMessage), headers };
  if (statusCode === 101) return { ...head, transforms: [scrubbingFrames(swaps)] };
  const isEmpty = method === 'HEAD' || statusCode === 204 || statusCode === 304;
  if (isEmpty || answer.headers['content-length'] === '0') return { ...head, transforms: [] };
  const { 'content-encoding': ofContent = '', 'transfer-encoding': ofTransfer = '' } = answer.headers;
  const encodings = `${ofContent},${ofTransfer}`.toLowerCase().match(/[^\s,]+/g) ?? [];
  const decoders = encodings
    .filter((name) => name !== 'identity' && name !== 'chunked')
    .map((name) => {
      const decoder = DECODERS.get(name);
      if (decoder) return decoder();
      throw new Error('its answer is in an encoding that the gateway cannot search for secrets');
    });
  // A placeholder is not as long as its secret.
  const kept = without(headers, /^content-(length|encoding)$/i);
  return { ...head, headers: kept, transforms: [...decoders.reverse(), swaps.scrubber()] };
}

function scrubbingFrames(swaps: Swaps): Transform {
  const receiver = new Receiver({ maxPayload: MESSAGE_BYTES_MAX });
  const frames = new Transform({
    transform: (chunk, _, next) => void (receiver.writable ? receiver.write(chunk, next) : next()),
  });
  const send = (opcode: number, data: Buffer) => {
    const scrubbed = Buffer.from(swaps.scrub(data.toString('latin1')), 'latin1');
    const payload = opcode < OPCODES.close ? scrubbed : scrubbed.subarray(0, CONTROL_BYTES_MAX);
    for (const part of Sender.frame(payload, { fin: true, opcode, mask: false })) frames.push(part);
  };
  receiver
    .on('message', (data: Buffer, isBinary: boolean) => send(isBinary ? OPCODES.binary : OPCODES.text, data))
    .on('ping', (data: Buffer) => send(OPCODES.ping, data))
    .on('pong', (data: Buffer) => send(OPCODES.pong, data))
    .on('conclude', (code: number, reason: Buffer) =>
      send(OPCODES.close, code === NO_CLOSE_CODE ? reason : Buffer.concat([Buffer.of(code >> 8, code & 0xff), reason])),
    )
    .on('error', (error) => frames.destroy(error));
  return frames;
}
