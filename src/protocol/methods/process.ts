import * as z from 'zod';
import { HOUR_MS, KiB, MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { argument, id, pattern, tenantCall, time } from '../fields.js';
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
  restart: z.boolean().optional().describe('It will be started again if it fails, and on each new backend.'),
});
export type ProcessInfo = z.infer<typeof processInfo>;

const inspection = tenantCall.extend({
  processId: id,
  tailBytes: z
    .int()
    .min(0)
    .max(LOG_TAIL_BYTES_MAX)
    .default(8 * KiB),
  since: z
    .string()
    .regex(/^\w{1,32}:\d{1,15}$/, 'is not the `cursor` of an earlier answer')
    .optional()
    .describe('The `cursor` of an earlier answer. Only what was printed after it counts.'),
});
const inspected = processInfo.extend({
  logTail: z.string(),
  cursor: z.string(),
  skippedBytes: z.int().describe('How much output lies before `logTail`, and after `since`.'),
});

export const processMethods = {
  'process.launch': method({
    summary: 'Start a Bash command in the background. An id that is still running is a `conflict`.',
    scope: 'exec',
    needs: 'tenant',
    wantsDesktop: () => true,
    dependsOn: ['backendGeneration', 'controlEpoch'],
    mutates: true,
    capability: 'processes',
    recorded: true,
    params: tenantCall.extend({
      processId: id.describe("The Bot's own name for it."),
      command: argument.min(1),
      ...commandOptions,
      restart: z
        .boolean()
        .default(false)
        .describe('Start it again on each new backend, and if it fails, until it is stopped.'),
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
  'process.wait': method({
    summary:
      'Wait until a background process exits or prints a pattern, and then report it. Never starts the Computer.',
    scope: 'exec',
    needs: 'user',
    params: inspection.extend({
      pattern: pattern.optional().describe('A regular expression, in which `^` and `$` match at each line.'),
      timeoutMs: z
        .int()
        .min(0)
        .max(30 * MINUTE_MS)
        .default(30 * SECOND_MS)
        .describe('Then it is reported as it is, and goes on running.'),
    }),
    example: { processId: 'p' },
    deadlineMs: ({ timeoutMs }) => timeoutMs + CALL_MS_DEFAULT,
    result: inspected.extend({
      matched: z.boolean().optional().describe('Absent without a pattern, and if the Computer is asleep.'),
      timedOut: z.boolean(),
    }),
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
    recorded: true,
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
