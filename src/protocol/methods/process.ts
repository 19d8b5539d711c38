import * as z from 'zod';
import { HOUR_MS, KiB, MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { argument, id, tenantCall, time } from '../fields.js';
import { CALL_MS_DEFAULT, LOG_TAIL_BYTES_MAX } from '../limits.js';
import { method } from '../method.js';
import { commandOptions, exitHint, killedFor } from './exec.js';

const launched = z.object({
  processId: z.string(),
  pid: z.int(),
  logPath: z.string().describe('Its stdout and stderr, on the Computer.'),
  generation: z.int().describe('The backend generation that it was launched under.'),
  cwd: z.string(),
  startedAt: time,
});

const processInfo = launched.extend({
  status: z.enum(['running', 'exited', 'unknown']).describe('`unknown`: its backend went without an exit on record.'),
  alive: z.boolean(),
  paused: z
    .boolean()
    .describe('It is alive but frozen: its Computer is paused, or a takeover or a signal has stopped it.'),
  exitCode: z.int().optional(),
  signal: z.string().optional(),
  killedFor,
  hint: exitHint,
});
export type ProcessInfo = z.infer<typeof processInfo>;

const inspection = tenantCall.extend({
  processId: id,
  tailBytes: z
    .int()
    .min(0)
    .max(LOG_TAIL_BYTES_MAX)
    .default(8 * KiB),
});
const inspected = processInfo.extend({ logTail: z.string() });

export const processMethods = {
  'process.launch': method({
    summary: 'Start a Bash command in the background. An id that is still running is a `conflict`.',
    scope: 'exec',
    needs: 'tenant',
    wantsDesktop: () => true,
    dependsOn: ['backendGeneration', 'controlEpoch'],
    mutates: true,
    capability: 'processes',
    params: tenantCall.extend({
      processId: id.describe("The Bot's own name for it."),
      command: argument.min(1),
      ...commandOptions,
      keepAwakeMs: z
        .int()
        .min(0)
        .max(24 * HOUR_MS)
        .optional()
        .describe('While it runs, and for at most this long, the Computer does not count as idle.'),
    }),
    example: { processId: 'p', command: 'true' },
    result: launched,
  }),
  'process.inspect': method({
    summary:
      'Report a background process, with the end of its log. For a running one that is use, and resumes a paused Computer.',
    scope: 'exec',
    needs: 'user',
    params: inspection,
    example: { processId: 'p' },
    answerBytesMax: ({ tailBytes }) => tailBytes,
    result: inspected,
  }),
  'process.list': method({
    summary: "List the Bot's background processes, oldest first. Never wakes the Computer.",
    scope: 'exec',
    needs: 'user',
    params: tenantCall,
    result: z.object({ processes: z.array(processInfo) }),
  }),
  'process.stop': method({
    summary: 'End a background process and all that it started. Never starts the Computer.',
    scope: 'exec',
    needs: 'user',
    dependsOn: ['controlEpoch'],
    mutates: true,
    whileDraining: 'served',
    params: inspection.extend({
      graceMs: z
        .int()
        .min(0)
        .max(5 * MINUTE_MS)
        .default(5 * SECOND_MS)
        .describe('The time between SIGTERM and SIGKILL.'),
    }),
    deadlineMs: ({ graceMs }) => graceMs + CALL_MS_DEFAULT,
    example: { processId: 'p' },
    result: inspected,
  }),
};
