/** Every call that the host makes on the guest. The host checks all that comes back against these schemas. */
import { z } from 'zod';
import { errorBody } from '../protocol/errors.js';
import { bytes, displaySize, empty, rectangle } from '../protocol/fields.js';
import { outputChunk } from '../protocol/methods/exec.js';
import { content, obstacle, relativePath, stamp } from './files.js';
import { step } from './input.js';

export const CURSOR_SIDE_PIXELS_MAX = 256;
export const HINTS_MAX = 1000;
export const FILE_BATCH_MAX = 500;

const name = z.string().max(256);
const displayId = z.string().max(64);
const onDisplay = z.object({ displayId });
const inRoot = z.object({ mount: relativePath });
const scope = z.union([z.literal(''), relativePath]);

const cursorSide = z.int().min(1).max(CURSOR_SIDE_PIXELS_MAX);
const cursorPlace = z.int().min(-32768).max(32767);
/** Premultiplied BGRA pixels, and where their top left corner is on the screen. */
const cursor = z
  .object({ x: cursorPlace, y: cursorPlace, width: cursorSide, height: cursorSide, pixels: bytes })
  .refine(({ width, height, pixels }) => pixels.length === width * height * 4);
export type Cursor = z.infer<typeof cursor>;

const event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('desktop-closed'), displayId }),
  z.object({ type: z.literal('files-changed'), mount: relativePath, paths: z.array(scope).max(HINTS_MAX) }),
  z.object({ type: z.literal('watcher-failed'), problem: name }),
]);
export type GuestEvent = z.infer<typeof event>;

export const guestCalls = {
  /** Changes nothing, and keeps its shape at every protocol level. */
  hello: { params: empty, result: z.object({ level: z.int(), guestId: name }) },
  /** Makes this connection the only one that is served. */
  bind: {
    params: z.object({ backendGeneration: z.int() }),
    result: z.object({ desktops: z.array(z.object({ key: name, displayId, size: displaySize })).max(1024) }),
  },
  events: { params: empty, item: event, result: empty },
  /** Ends every process but the guest, ahead of the last sync. */
  quiesce: { params: empty, result: empty },

  'desktop.open': {
    params: z.object({ key: name, number: z.int(), size: displaySize, directory: relativePath }),
    result: onDisplay,
  },
  'desktop.close': { params: onDisplay, result: empty },

  /** What was drawn since the pull numbered `after`; the whole screen if that was not the last one. */
  'screen.pull': {
    params: onDisplay.extend({ after: z.int() }),
    item: rectangle.extend({ runs: bytes }),
    result: z.object({ serial: z.int() }),
  },
  /** Answers once something has been drawn since the pull numbered `after`. */
  'screen.wait': { params: onDisplay.extend({ after: z.int() }), result: empty },
  'screen.cursor': { params: onDisplay, result: z.object({ cursor: cursor.optional() }) },

  'input.act': { params: onDisplay.extend({ steps: z.array(step) }), result: empty },

  exec: {
    params: z.object({
      argv: z.array(z.string()),
      directory: relativePath,
      cwd: z.string().optional(),
      env: z.record(z.string(), z.string()),
      stdin: bytes.optional(),
      timeoutMs: z.int(),
      maxOutputBytes: z.int(),
    }),
    item: outputChunk,
    result: z.object({
      exitCode: z.int(),
      signal: name.optional(),
      stdoutBytes: z.int().min(0),
      stderrBytes: z.int().min(0),
      timedOut: z.boolean(),
      cwd: z.string().max(8192),
    }),
  },

  /** Makes and watches the root. Its marker is null unless it is still the directory that was marked. */
  'root.open': { params: inRoot, result: z.object({ marker: name.nullable() }) },
  'root.mark': { params: inRoot.extend({ marker: name }), result: empty },
  /** Lists the subtrees and their ancestors. It answers with the subtrees that it took, which may be wider. */
  'root.scan': {
    params: inRoot.extend({ scopes: z.array(scope) }),
    item: z.object({
      entries: z.array(z.object({ path: relativePath, stamp })).max(FILE_BATCH_MAX),
      obstacles: z.array(obstacle).max(FILE_BATCH_MAX),
    }),
    result: z.object({ scopes: z.array(scope).max(HINTS_MAX) }),
  },
  /** Hashes what is at each path. A path that has vanished is left out. */
  'root.describe': {
    params: inRoot.extend({ paths: z.array(relativePath) }),
    result: z.object({
      entries: z.array(z.object({ path: relativePath, stamp, content })).max(FILE_BATCH_MAX),
      obstacles: z.array(obstacle).max(FILE_BATCH_MAX),
    }),
  },
  'root.read': { params: inRoot.extend({ path: relativePath, size: z.int() }), item: bytes, result: empty },
  /** Puts the uploaded `content` at the path, or removes it, durably. A `conflict` unless it still holds `expected`. */
  'root.replace': {
    params: inRoot.extend({ path: relativePath, expected: content.optional(), content: content.optional() }),
    result: empty,
  },
} satisfies Record<string, { params: z.ZodType; item?: z.ZodType; result: z.ZodType }>;

type Calls = typeof guestCalls;
export type CallName = keyof Calls;
export type CallParams<Name extends CallName> = z.infer<Calls[Name]['params']>;
export type CallResult<Name extends CallName> = z.infer<Calls[Name]['result']>;
export type CallItem<Name extends CallName> = Calls[Name] extends { item: z.ZodType }
  ? z.infer<Calls[Name]['item']>
  : never;

/** A call is one channel. The host sends this, then any upload as raw messages, ended by an empty one. */
export const request = z.object({ call: z.string(), params: z.unknown() });

/** The guest sends any number of items, then a result or an error. */
export const reply = z.object({
  item: z.unknown().optional(),
  result: z.unknown().optional(),
  error: errorBody.optional(),
});
