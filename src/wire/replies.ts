/**
 * A guest's replies are binary messages. An item that is only bytes has no JSON at all, so that keys, pixels and files pass
 * without being parsed.
 */
import { decodeMessage, encodeBinary } from '../protocol/framing.js';
import { MESSAGE_VALUES_MAX } from '../protocol/limits.js';
import { type Reply, reply } from './calls.js';

/** The length prefix of an empty JSON text. */
const NO_JSON = Buffer.alloc(4);

export function encodeReply(message: Reply): Uint8Array {
  return message.item instanceof Uint8Array ? Buffer.concat([NO_JSON, message.item]) : encodeBinary(message);
}

export function decodeReply(message: Buffer): Reply {
  if (message.readUInt32BE() === 0) return { item: message.subarray(NO_JSON.length) };
  return reply.parse(decodeMessage(message, MESSAGE_VALUES_MAX));
}
