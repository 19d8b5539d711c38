import * as z from 'zod';
import { bytes, bytesIn, text, userCall } from '../fields.js';
import { CALL_MS_DEFAULT, DIRECTORY_PAGE_MAX, PAYLOAD_BYTES_MAX } from '../limits.js';
import { method } from '../method.js';
import { generation, root } from '../roots.js';

const path = text.max(4096).describe('Relative to the root. A path that is not normalised is `refused`.');
const generationId = z.string().min(1).max(128);
const inRoot = userCall.extend({ root });
const atPath = inRoot.extend({ path });

const conditional = {
  expectedGenerationId: generationId
    .nullable()
    .optional()
    .describe('Answer `conflict` unless this is current. With null the path must not exist. By default, either.'),
};

const paged = {
  limit: z.int().min(1).max(DIRECTORY_PAGE_MAX).default(1000),
  cursor: text.max(4096).optional().describe('The `cursor` of the page before.'),
};

const declined = z.object({
  status: z.enum(['not-found', 'refused', 'conflict', 'unavailable']),
  detail: z.string(),
  generation: generation.optional().describe('With `conflict`, what is at the path now.'),
});
export type Declined = z.infer<typeof declined>;

function answer<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.union([z.object({ status: z.literal('ok'), ...shape }), declined]);
}

const page = answer({
  entries: z.array(generation),
  cursor: z.string().optional().describe('Absent on the last page.'),
});

const stored = { scope: 'workspace', needs: 'user' } as const;
const reading = { ...stored, anyDaemon: true } as const;

export const workspaceMethods = {
  'workspace.read': method({
    ...reading,
    summary: 'Read a durable file, or an old version of it. No `workspace` method wakes the Computer.',
    capability: 'workspace',
    params: inRoot
      .extend({
        path: path.optional(),
        generationId: generationId.optional().describe('Read this version. The path may then be left out.'),
        offset: z.int().min(0).default(0),
        length: z.int().min(0).optional().describe('By default, to the end.'),
        stream: z.boolean().default(false).describe('Send the bytes as items instead. Needed for more than 16 MiB.'),
      })
      .refine((given) => given.path !== undefined || given.generationId !== undefined, {
        path: ['path'],
        message: 'is required without generationId',
      })
      .refine(({ stream, length = 0 }) => stream || length <= PAYLOAD_BYTES_MAX, {
        path: ['length'],
        message: `must be at most ${PAYLOAD_BYTES_MAX} without stream`,
      }),
    deadlineMs: ({ stream }) => (stream ? Infinity : CALL_MS_DEFAULT),
    example: { root: { kind: 'bot-files' }, path: 'file' },
    item: z.object({ bytes }),
    result: answer({ bytes, generation }),
  }),
  'workspace.stat': method({
    ...reading,
    summary: 'Describe the current version at a path.',
    params: atPath,
    example: { root: { kind: 'bot-files' }, path: 'file' },
    result: answer({ generation }),
  }),
  'workspace.list': method({
    ...reading,
    summary: "List a root's files and links, at every depth, by path.",
    params: inRoot.extend({
      prefix: text.max(4096).default('').describe('Only paths that begin with this, such as `notes/`.'),
      directories: z.boolean().default(false).describe('List directories too.'),
      ...paged,
    }),
    example: { root: { kind: 'bot-files' } },
    result: page,
  }),
  'workspace.history': method({
    ...reading,
    summary: 'List the versions of a path that are still kept, newest first, with deletions and conflicts.',
    params: atPath.extend(paged),
    example: { root: { kind: 'bot-files' }, path: 'file' },
    result: page,
  }),
  'workspace.write': method({
    ...stored,
    summary: 'Store a file, making its directories. A running Computer gets it at once.',
    mutates: true,
    params: atPath
      .extend({
        ...conditional,
        text: text.optional(),
        bytes: bytesIn.optional(),
        upload: z.boolean().default(false).describe('The content follows as `$/input`, and may be of any size.'),
        type: z.enum(['file', 'symlink', 'directory']).default('file').describe('A directory has no content.'),
        mode: z.int().min(0).max(0o777).optional().describe('By default it stays as it is. The owner can always read.'),
      })
      .refine(
        (given) =>
          Number(given.text !== undefined) + Number(given.bytes !== undefined) + Number(given.upload) ===
          Number(given.type !== 'directory'),
        { path: ['bytes'], message: 'give one of text, bytes and upload, or none for a directory' },
      )
      .refine(({ type, upload }) => type === 'file' || !upload, { path: ['upload'], message: 'is only for files' }),
    deadlineMs: ({ upload }) => (upload ? Infinity : CALL_MS_DEFAULT),
    example: { root: { kind: 'bot-files' }, path: 'file', text: 'x' },
    result: answer({ generation }),
  }),
  'workspace.delete': method({
    ...stored,
    summary: 'Delete what is at a path, leaving a tombstone. Its history stays until it expires.',
    mutates: true,
    params: atPath.extend({
      ...conditional,
      recursive: z.boolean().default(false).describe('Needed for a directory that is not empty.'),
    }),
    example: { root: { kind: 'bot-files' }, path: 'file' },
    result: answer({ generation }),
  }),
  'workspace.conflicts': method({
    ...reading,
    summary: "List a root's open conflicts, oldest first. Each entry is the Computer's version, which lost its path.",
    params: inRoot.extend(paged),
    example: { root: { kind: 'bot-files' } },
    result: page,
  }),
  'workspace.resolve': method({
    ...stored,
    summary: 'Close a conflict. The version that is not kept stays in the history.',
    mutates: true,
    params: inRoot.extend({
      generationId: generationId.describe('From `workspace.conflicts`.'),
      keep: z.enum(['store', 'computer']).describe('`store` leaves the path as it is now.'),
      ...conditional,
    }),
    example: { root: { kind: 'bot-files' }, generationId: 'generation', keep: 'store' },
    result: answer({ generation: generation.optional().describe('What is at the path now.') }),
  }),
  'workspace.roots': method({
    ...reading,
    summary: "List the roots that have been written to, with the User's quota. A Bot sees its own and the User's.",
    params: userCall,
    result: answer({
      roots: z.array(z.object({ root, readOnly: z.boolean(), files: z.int(), bytes: z.int(), conflicts: z.int() })),
      usedBytes: z.int(),
      quotaBytes: z.int(),
    }),
  }),
};
