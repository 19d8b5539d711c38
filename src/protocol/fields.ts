/** Schemas that several methods share. */
import * as z from 'zod';
import { DAY_MS, HOUR_MS, MiB, SECOND_MS } from '../base/units.js';
import {
  ARGUMENT_BYTES_MAX,
  DISPLAY_HEIGHT_MAX,
  DISPLAY_WIDTH_MAX,
  ID_CHARACTERS_MAX,
  PAYLOAD_BYTES_MAX,
} from './limits.js';
import { expectation } from './revision.js';

/** Half a surrogate pair has no UTF-8 form, so two different strings would become the same bytes. */
export const text = z.string().refine((value) => value.isWellFormed(), 'must be well-formed Unicode');

export const id = text.trim().min(1, 'must not be empty').max(ID_CHARACTERS_MAX);

export const time = z.iso.datetime();

export const bytes = z
  .custom<Uint8Array>((value) => value instanceof Uint8Array, 'must be bytes')
  .meta({ bytes: true });

/** Bytes from a caller. On a transport without binary messages, such as HTTP, they are base64. */
export const bytesIn = z
  .preprocess(
    (value: Uint8Array | string) => (typeof value === 'string' ? fromBase64(value) : value),
    z
      .custom<Uint8Array>(
        (value) => value instanceof Uint8Array,
        'must be bytes, or padded base64 in JSON. Text has a field of its own',
      )
      .refine((value) => value.length <= PAYLOAD_BYTES_MAX, `must be at most ${PAYLOAD_BYTES_MAX / MiB} MiB`),
  )
  .meta({ bytes: true });

/** Optional bytes that have a twin for text. A word such as `test` is valid base64, so no check can catch the mix-up. */
export const bytesBeside = (textField: string) =>
  bytesIn.optional().describe(`In JSON this is base64, even if it looks like a word. For text, use \`${textField}\`.`);

function fromBase64(encoded: string): Uint8Array | null {
  try {
    const binary = atob(encoded);
    // `atob` skips spaces and needs no padding, so it accepts much plain text. Encoding again catches that.
    if (btoa(binary) !== encoded.replace(/\r?\n/g, '')) return null;
    return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  } catch {
    return null;
  }
}

/** Text that the kernel takes as an argument or a path. */
export const argument = text
  .refine((value) => !value.includes('\0'), 'must not contain a NUL character')
  .refine(
    (value) => new TextEncoder().encode(value).length <= ARGUMENT_BYTES_MAX,
    `must be at most ${ARGUMENT_BYTES_MAX} bytes`,
  );

function isPattern(source: string): boolean {
  try {
    return new RegExp(source) instanceof RegExp;
  } catch {
    return false;
  }
}

export const pattern = text.min(1).max(1000).refine(isPattern, 'is not a regular expression of JavaScript');

export const environment = z.record(z.string().regex(/^[^=\0]+$/, 'is not a valid variable name'), argument);

export const displaySize = z.strictObject({
  width: z.int().min(320).max(DISPLAY_WIDTH_MAX),
  height: z.int().min(200).max(DISPLAY_HEIGHT_MAX),
});
export type Size = z.infer<typeof displaySize>;

export const rectangle = z.strictObject({
  x: z.int().min(0),
  y: z.int().min(0),
  width: z.int().min(1),
  height: z.int().min(1),
});
export type Rectangle = z.infer<typeof rectangle>;

/** What any call may carry. */
export const anyCall = z.strictObject({
  expect: expectation.optional().describe('Fail unless these still hold. Takes the `revision` of a capture.'),
  leaseId: id.optional().describe('Make the call as the holder of this lease.'),
  forkId: id.optional().describe("Address this fork instead of the User's own Computer."),
  effectId: id.optional().describe('A mutating call with this id runs at most once. A repeat gets its outcome.'),
  effectAgeMs: z
    .int()
    .min(0)
    .optional()
    .describe('From a client that retries by itself: the time since its first try.'),
  streamWindow: z
    .int()
    .min(1)
    .max(1024)
    .optional()
    .describe('Over WebSocket, the most stream items that may await their `$/ack`.'),
});

export const userCall = anyCall.extend({ userId: id, botId: id.optional() });
export const tenantCall = anyCall.extend({ userId: id, botId: id });

export const empty = z.object({});

/** How many of the newest rows to list. */
export const rowLimit = z.int().min(1).max(100).default(20);

export const label = text.max(120);

export const linkTtlMs = z
  .int()
  .min(SECOND_MS)
  .max(7 * DAY_MS)
  .default(HOUR_MS);

export const force = z.boolean().default(false).describe('Go on even if some durable files could not be stored.');

export const moment = z.iso.datetime({
  offset: true,
  error: 'must be an ISO time with a zone, such as 2026-03-01T14:30:00Z',
});
