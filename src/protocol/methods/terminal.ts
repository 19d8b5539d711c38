import * as z from 'zod';
import { MINUTE_MS, MiB, SECOND_MS } from '../../base/units.js';
import { argument, bytes, id, pattern, tenantCall, text, time } from '../fields.js';
import {
  CALL_MS_DEFAULT,
  ID_CHARACTERS_MAX,
  TERMINAL_SCROLLBACK_LINES,
  TERMINAL_TEXT_CHARACTERS_MAX,
} from '../limits.js';
import { method } from '../method.js';
import { commandOptions, killedFor } from './exec.js';

export const terminalInfo = z.object({
  terminalId: z.string().max(ID_CHARACTERS_MAX),
  pid: z.int(),
  cwd: z.string().max(8192).describe('Where it was started.'),
  startedAt: time,
  cols: z.int(),
  rows: z.int(),
  status: z.enum(['running', 'exited']),
  foreground: z.string().max(64).optional().describe('The program that gets the input, such as `bash` or `nano`.'),
  exitCode: z.int().optional(),
  signal: z.string().max(32).optional(),
  killedFor,
});
export type TerminalInfo = z.infer<typeof terminalInfo>;

export const terminalView = terminalInfo.extend({
  screen: z.string().max(TERMINAL_TEXT_CHARACTERS_MAX).describe('The rows as they are shown, without trailing blanks.'),
  cursor: z.object({ row: z.int(), col: z.int() }).describe('From 0, at the top left of the screen proper.'),
  settled: z.boolean().optional().describe('Nothing was printed for `quietMs`, and the foreground program is waiting.'),
  matched: z.boolean().optional().describe('Whether `pattern` is on the screen.'),
});

const named = tenantCall.extend({ terminalId: id.describe("The Bot's own name for it.") });
const [cols, rows] = [z.int().min(2).max(1000), z.int().min(1).max(500)];

const reading = named.extend({
  scrollback: z
    .int()
    .min(0)
    .max(TERMINAL_SCROLLBACK_LINES)
    .default(0)
    .describe('Also this many rows that have scrolled off.'),
  pattern: pattern.optional().describe('Wait until the text matches this regular expression.'),
  timeoutMs: z
    .int()
    .min(0)
    .max(30 * MINUTE_MS)
    .default(10 * SECOND_MS)
    .describe('Then the screen is given as it is.'),
});

const chord = text.min(1).max(256);

const FENCED = {
  scope: 'exec',
  needs: 'tenant',
  dependsOn: ['backendGeneration', 'controlEpoch'],
  mends: true,
} as const;
const example = { terminalId: 't' };
const deadlineMs = ({ timeoutMs }: { timeoutMs: number }) => timeoutMs + CALL_MS_DEFAULT;
const answerBytesMax = ({ scrollback }: { scrollback: number }) =>
  scrollback > 0 ? 3 * TERMINAL_TEXT_CHARACTERS_MAX : 0;

export const terminalMethods = {
  'terminal.open': method({
    summary: 'Start a shell, or a Bash command, on a terminal. An id that is still running is a `conflict`.',
    ...FENCED,
    wantsDesktop: () => true,
    mutates: true,
    capability: 'terminals',
    recorded: true,
    params: named.extend({
      command: argument.min(1).optional().describe('By default an interactive Bash.'),
      cols: cols.default(100),
      rows: rows.default(30),
      cwd: commandOptions.cwd,
      env: commandOptions.env,
      runId: commandOptions.runId,
    }),
    example,
    result: terminalInfo,
  }),
  'terminal.write': method({
    summary: 'Type into a terminal, and read it once its output has settled.',
    ...FENCED,
    mutates: true,
    recorded: true,
    params: reading
      .extend({
        text: text.max(MiB).optional().describe('A line end is the Enter key.'),
        keys: z
          .union([chord, z.array(chord).max(1000)])
          .optional()
          .describe('Such as `ctrl+c`, or `["Up", "Enter"]`. They follow the text.'),
        quietMs: z.int().min(0).max(MINUTE_MS).default(200),
      })
      .refine(({ text, keys }) => text !== undefined || keys !== undefined, {
        path: ['text'],
        message: 'give text or keys',
      }),
    example: { ...example, text: 'x' },
    deadlineMs,
    answerBytesMax,
    result: terminalView,
  }),
  'terminal.read': method({
    summary: "Read a terminal's screen as text.",
    ...FENCED,
    params: reading,
    example,
    deadlineMs,
    answerBytesMax,
    result: terminalView,
  }),
  'terminal.attach': method({
    summary:
      "Stream a terminal's bytes, beginning with those that draw its present screen. Ends when its program exits.",
    ...FENCED,
    mutates: true,
    endless: true,
    recorded: true,
    params: named.extend({ upload: z.boolean().default(false).describe('Raw input follows as `$/input`.') }),
    example,
    item: z.object({ bytes }),
    result: terminalInfo,
    streaming: { window: 16 },
  }),
  'terminal.resize': method({
    summary: "Change a terminal's size.",
    ...FENCED,
    params: named.extend({ cols, rows }),
    example: { ...example, cols: 80, rows: 24 },
    result: terminalInfo,
  }),
  'terminal.list': method({
    summary: "List the Bot's terminals, oldest first. Never starts the Computer.",
    scope: 'exec',
    needs: 'user',
    params: tenantCall,
    result: z.object({ terminals: z.array(terminalInfo) }),
  }),
  'terminal.close': method({
    summary: 'End all that a terminal has started, and forget it.',
    ...FENCED,
    mutates: true,
    recorded: true,
    params: named,
    example,
    result: terminalInfo,
  }),
};
