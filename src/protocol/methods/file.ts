import * as z from 'zod';
import { argument, bytes, bytesBeside, empty, tenantCall, text, time } from '../fields.js';
import { CALL_MS_DEFAULT, DIRECTORY_PAGE_MAX, PAYLOAD_BYTES_MAX } from '../limits.js';
import { method } from '../method.js';
import { runId } from './exec.js';

/** Roughly the size of one directory entry in an answer. */
const ENTRY_BYTES = 256;

const atPath = tenantCall.extend({
  path: argument.min(1).max(4096).describe('Absolute, from `~`, or relative to the default cwd.'),
  runId,
});
const resolved = { path: z.string().max(8192).describe('Absolute.') };
const offset = z.int().min(0);
const upload = z.boolean().default(false);

export const UPLOADED = 'The content follows as `$/input`, or is the HTTP body. It may be larger than 16 MiB.';

export const entryType = z
  .enum(['file', 'symlink', 'directory'])
  .default('file')
  .describe("A link's content is its target. A directory has none.");

export const fileFacts = z.object({ ...resolved, size: z.int().describe('Of the whole file.') });

export const fileRead = fileFacts.extend({ mode: z.int().min(0).max(0o777) });

export const textEdit = z.object({
  oldText: text.min(1).describe('It must be there exactly once, unless `all` is set.'),
  newText: text,
  all: z.boolean().default(false),
});

export const edited = fileFacts.extend({ replaced: z.int(), line: z.int().describe('Of the first, from 1.') });

export const directoryPage = z.object({
  ...resolved,
  mode: z.int().min(0).max(0o777),
  total: z.int(),
  entries: z
    .array(
      z.object({
        name: z.string().max(1024),
        type: z.enum(['file', 'directory', 'symlink', 'other']),
        size: z.int(),
        mode: z.int(),
        modifiedAt: time,
        target: z.string().max(4096).optional().describe('Of a link.'),
      }),
    )
    .max(DIRECTORY_PAGE_MAX),
});

export function hasOneContent({
  text,
  bytes,
  upload,
  type,
}: {
  text?: string;
  bytes?: Uint8Array;
  upload?: boolean;
  type: string;
}): boolean {
  return (
    Number(text !== undefined) + Number(bytes !== undefined) + Number(upload === true) === Number(type !== 'directory')
  );
}

export const fileMethods = {
  'file.read': method({
    summary: 'Read a file on the live Computer.',
    scope: 'files',
    needs: 'tenant',
    dependsOn: ['backendGeneration'],
    capability: 'files',
    params: atPath
      .extend({
        offset: offset.default(0),
        length: offset.optional().describe('By default, to the end.'),
        stream: z.boolean().default(false).describe('Send the bytes as items instead. Needed for more than 16 MiB.'),
      })
      .refine(({ stream, length = 0 }) => stream || length <= PAYLOAD_BYTES_MAX, {
        path: ['length'],
        message: `must be at most ${PAYLOAD_BYTES_MAX} without stream`,
      }),
    deadlineMs: ({ stream }) => (stream ? Infinity : CALL_MS_DEFAULT),
    example: { path: 'file' },
    item: z.object({ bytes }),
    result: fileRead.extend({ bytes }),
  }),
  'file.write': method({
    summary: 'Write a file on the live Computer, making its directories. It is replaced whole, or not at all.',
    scope: 'files',
    needs: 'tenant',
    dependsOn: ['backendGeneration'],
    mutates: true,
    recorded: true,
    params: atPath
      .extend({
        text: text.optional(),
        bytes: bytesBeside('text'),
        upload: upload.describe(UPLOADED),
        type: entryType,
        replace: z
          .boolean()
          .default(false)
          .describe('Replace a link or a read-only file at the path, which is otherwise followed or refused.'),
        offset: offset.optional().describe('Write in place at this position instead, and keep the rest.'),
        mode: z.int().min(0).max(0o777).optional().describe('By default it stays as it is.'),
      })
      .refine(hasOneContent, { path: ['text'], message: 'give one of text, bytes and upload, or none for a directory' })
      .refine(({ type, upload, offset }) => type === 'file' || (!upload && offset === undefined), {
        path: ['type'],
        message: 'must be file with upload or offset',
      })
      .refine(({ replace, offset }) => !replace || offset === undefined, {
        path: ['replace'],
        message: 'does not go with offset',
      }),
    deadlineMs: (given) => (given.upload ? Infinity : CALL_MS_DEFAULT),
    example: { path: 'file', text: 'x' },
    result: fileFacts,
  }),
  'file.edit': method({
    summary: 'Replace words in a text file of up to 16 MiB. Its encoding, byte order mark and line endings stay.',
    scope: 'files',
    needs: 'tenant',
    dependsOn: ['backendGeneration'],
    mutates: true,
    recorded: true,
    params: atPath.extend(textEdit.shape),
    example: { path: 'file', oldText: 'a', newText: 'b' },
    result: edited,
  }),
  'file.list': method({
    summary: 'List a directory on the live Computer, by name.',
    scope: 'files',
    needs: 'tenant',
    dependsOn: ['backendGeneration'],
    params: atPath.extend({
      path: atPath.shape.path.default('.'),
      offset: offset.default(0).describe('Entries to skip.'),
      length: z.int().min(1).max(DIRECTORY_PAGE_MAX).default(1000),
    }),
    answerBytesMax: ({ length }) => length * ENTRY_BYTES,
    result: directoryPage,
  }),
  'port.open': method({
    summary:
      "Connect to a port on the Computer's loopback. The first item is empty; the call ends when the server closes.",
    scope: 'exec',
    needs: 'tenant',
    dependsOn: ['backendGeneration'],
    mutates: true,
    endless: true,
    capability: 'ports',
    params: tenantCall
      .extend({
        port: z.int().min(1).max(65_535),
        text: text.optional().describe('Sent first.'),
        bytes: bytesBeside('text'),
        upload: upload.describe('More to send follows as `$/input`. Its end closes the sending half.'),
      })
      .refine((given) => given.text === undefined || given.bytes === undefined, {
        path: ['text'],
        message: 'give only one of text and bytes',
      }),
    example: { port: 1 },
    item: z.object({ bytes }),
    result: empty,
    streaming: { window: 16 },
  }),
};
