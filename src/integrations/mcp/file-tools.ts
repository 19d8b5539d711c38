/** The tools for files. */
import * as z from 'zod';
import { methods } from '../../protocol/methods.js';
import { readPath } from './reading.js';
import { ADDS, fields, READS, tool } from './tool.js';

const [write, list] = [methods['file.write'], methods['file.list']] as const;

export const fileTools = {
  read: tool({
    description:
      'Read a text file or a PDF, see an image, or list a directory. If there is more, the answer has a `nextOffset`.',
    annotations: READS,
    input: {
      ...fields(list.params, 'path', 'runId'),
      offset: list.params.shape.offset.describe('A `nextOffset`.'),
      line: z.int().min(1).optional().describe('The first line to read, from 1.'),
      lines: z.int().min(1).optional().describe('How many.'),
    },
    wording: { runId: '' },
    run: readPath,
  }),

  write: tool({
    description: 'Create or replace a text file, with its directories.',
    annotations: { ...ADDS, destructiveHint: true, idempotentHint: true },
    input: { ...fields(write.params, 'path', 'mode', 'runId'), text: write.params.shape.text.unwrap() },
    wording: { path: '', runId: '', mode: '493 makes it executable.' },
    run: async (input, { call }, signal) => ({ fields: await call('file.write', input, signal) }),
  }),

  edit: tool({
    description: 'Replace `oldText` with `newText` in a text file. Its encoding and line endings stay as they are.',
    annotations: { ...ADDS, destructiveHint: true },
    input: fields(methods['file.edit'].params, 'path', 'oldText', 'newText', 'all', 'runId'),
    wording: { path: '', runId: '' },
    run: async (input, { call }, signal) => ({ fields: await call('file.edit', input, signal) }),
  }),
};
