import * as z from 'zod';
import { bytes, bytesBeside, force, moment, rowLimit, text, time, userCall } from '../fields.js';
import {
  CALL_MS_DEFAULT,
  DIRECTORY_PAGE_MAX,
  PAYLOAD_BYTES_MAX,
  RESTORE_PATHS_LISTED_MAX,
  RESTORE_SYNC_MS_MAX,
  WRITES_PER_CALL_MAX,
} from '../limits.js';
import { method } from '../method.js';
import { generation, root, writer } from '../roots.js';
import { entryType, hasOneContent, UPLOADED } from './file.js';
import { syncSummary } from './sync.js';

const path = text.max(4096).describe('Relative to the root. A path that is not normalised is `refused`.');
const generationId = z.string().min(1).max(128);
const inRoot = userCall.extend({ root });
const atPath = inRoot.extend({ path });

const within = path.optional().describe('A file or a folder. By default, the whole root.');

const at = moment.optional().describe('As it was stored at this time.');
const partial = z
  .boolean()
  .default(false)
  .describe('Skip the paths whose history has expired for that time, instead of answering `expired`.');

const expired = z.object({
  count: z.int(),
  paths: z.array(z.string()),
  unnamed: z.boolean().describe('Further paths may have existed, of which not even the name is kept.'),
});
export type Expired = z.infer<typeof expired>;
const skipped = { expired: expired.optional().describe('What `partial` skipped. Absent if nothing was skipped.') };

const burst = z.object({
  before: time.describe('Restore to this time to undo these changes and all later ones.'),
  after: time.describe('The time of the last of these changes.'),
  written: z.int(),
  removed: z.int(),
  paths: z.array(z.string()).describe('A few of the paths.'),
  writer,
});
export type Burst = z.infer<typeof burst>;

const conditional = {
  expectedGenerationId: generationId
    .nullable()
    .optional()
    .describe('Answer `conflict` unless this is current. With null the path must not exist. By default, either.'),
};

const written = {
  ...conditional,
  text: text.optional(),
  bytes: bytesBeside('text'),
  type: entryType,
  mode: z.int().min(0).max(0o777).optional().describe('By default it stays as it is. The owner can always read.'),
};

const paged = {
  limit: z.int().min(1).max(DIRECTORY_PAGE_MAX).default(1000),
  cursor: text.max(4096).optional().describe('The `cursor` of the page before.'),
};

const declined = z.object({
  status: z.enum(['not-found', 'refused', 'conflict', 'unavailable', 'expired']),
  detail: z.string(),
  generation: generation.optional().describe('With `conflict`, what is at the path now.'),
});
export type Declined = z.infer<typeof declined>;

function answer<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.union([z.object({ status: z.literal('ok'), ...shape }), declined]);
}

const pageFields = {
  entries: z.array(generation),
  cursor: z.string().optional().describe('Absent on the last page.'),
};
const page = answer(pageFields);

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
        at,
        offset: z.int().min(0).default(0),
        length: z.int().min(0).optional().describe('By default, to the end.'),
        stream: z.boolean().default(false).describe('Send the bytes as items instead. Needed for more than 16 MiB.'),
      })
      .refine((given) => given.path !== undefined || given.generationId !== undefined, {
        path: ['path'],
        message: 'is required without generationId',
      })
      .refine((given) => given.at === undefined || given.generationId === undefined, {
        path: ['at'],
        message: 'cannot be given with generationId',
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
    summary: 'Describe the version at a path, now or at a past time.',
    params: atPath.extend({ at }),
    example: { root: { kind: 'bot-files' }, path: 'file' },
    result: answer({ generation }),
  }),
  'workspace.list': method({
    ...reading,
    summary: "List a root's files and links, at every depth, by path.",
    params: inRoot.extend({
      prefix: text.max(4096).default('').describe('Only paths that begin with this, such as `notes/`.'),
      directories: z.boolean().default(false).describe('List directories too.'),
      at,
      partial,
      ...paged,
    }),
    example: { root: { kind: 'bot-files' } },
    result: answer({ ...pageFields, ...skipped }),
  }),
  'workspace.history': method({
    ...reading,
    summary: 'List the versions of a path that are still kept, newest first, with deletions and conflicts.',
    params: atPath.extend(paged),
    example: { root: { kind: 'bot-files' }, path: 'file' },
    result: page,
  }),
  'workspace.changes': method({
    ...reading,
    summary: 'List the recent changes of a root or a folder, newest first. Changes that came together are summed up.',
    params: inRoot.extend({
      path: within,
      removals: z.boolean().default(false).describe('List only deletions.'),
      until: moment.optional().describe('Only changes up to this time. For the next page, give the last `before`.'),
      limit: rowLimit,
    }),
    example: { root: { kind: 'bot-files' } },
    result: answer({ changes: z.array(burst) }),
  }),
  'workspace.write': method({
    ...stored,
    summary: 'Store a file, making its directories. A running Computer gets it at once.',
    mutates: true,
    recorded: true,
    params: atPath
      .extend({ ...written, upload: z.boolean().default(false).describe(UPLOADED) })
      .refine(hasOneContent, {
        path: ['bytes'],
        message: 'give one of text, bytes and upload, or none for a directory',
      })
      .refine(({ type, upload }) => type === 'file' || !upload, { path: ['upload'], message: 'is only for files' }),
    deadlineMs: ({ upload }) => (upload ? Infinity : CALL_MS_DEFAULT),
    example: { root: { kind: 'bot-files' }, path: 'file', text: 'x' },
    result: answer({ generation }),
  }),
  'workspace.writeMany': method({
    ...stored,
    summary:
      'Store several files at once: all of them, or none. For small files this is much quicker than a call for each.',
    mutates: true,
    recorded: true,
    params: inRoot.extend({
      entries: z
        .array(
          z
            .strictObject({ path, ...written })
            .refine(hasOneContent, { path: ['bytes'], message: 'give one of text and bytes, or none for a directory' }),
        )
        .min(1)
        .max(WRITES_PER_CALL_MAX),
    }),
    example: { root: { kind: 'bot-files' }, entries: [{ path: 'file', text: 'x' }] },
    result: answer({ generations: z.array(generation).describe('In the order of `entries`.') }),
  }),
  'workspace.delete': method({
    ...stored,
    summary: 'Delete what is at a path, leaving a tombstone. Its history stays until it expires.',
    mutates: true,
    recorded: true,
    params: atPath.extend({
      ...conditional,
      recursive: z.boolean().default(false).describe('Needed for a directory that is not empty.'),
    }),
    example: { root: { kind: 'bot-files' }, path: 'file' },
    result: answer({ generation }),
  }),
  'workspace.restore': method({
    ...stored,
    summary: 'Bring back a file, a folder or a root as it was stored at a past time. This can itself be undone.',
    mutates: true,
    recorded: true,
    params: inRoot.extend({
      at: moment.describe('The time to go back to. `workspace.changes` lists the times of changes.'),
      path: within,
      dryRun: z.boolean().default(false).describe('Only answer what would change.'),
      partial,
      force,
    }),
    deadlineMs: () => 3 * RESTORE_SYNC_MS_MAX,
    example: { root: { kind: 'bot-files' }, at: '2026-03-01T14:30:00Z' },
    result: answer({
      restored: z.int().describe('Paths that got their old content back.'),
      removed: z.int().describe('Paths that were deleted, because they did not exist at that time.'),
      paths: z
        .object({ restored: z.array(z.string()), removed: z.array(z.string()) })
        .describe(`The first ${RESTORE_PATHS_LISTED_MAX} of each.`),
      ...skipped,
      undo: z
        .object({ at: time, path: z.string().optional() })
        .optional()
        .describe('Restore with these parameters to undo this restore. Absent if nothing changed.'),
      sync: syncSummary.optional().describe('With `ok`, the Computer has the files. Absent in a dry run.'),
    }),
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
    recorded: true,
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
