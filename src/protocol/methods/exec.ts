import * as z from 'zod';
import { MINUTE_MS, MiB, SECOND_MS } from '../../base/units.js';
import { argument, bytes, bytesBeside, environment, id, tenantCall, text } from '../fields.js';
import { gitAccess } from '../git.js';
import { CALL_MS_DEFAULT, PAYLOAD_BYTES_MAX } from '../limits.js';
import { method } from '../method.js';

export const outputChunk = z.object({ stream: z.enum(['stdout', 'stderr']), bytes });
export type OutputChunk = z.infer<typeof outputChunk>;

export const killedFor = z
  .enum(['memory', 'disk'])
  .optional()
  .describe('It failed just after the Computer had a process killed for want of this.');

export const exitHint = z.string().optional().describe('What the exit code means, where that is easy to miss.');

export const runId = id.optional().describe("Work in this run's directory, and refuse a `cwd` or a write outside it.");

export const commandOptions = {
  strict: z.boolean().default(true).describe('Run `command` with `-e` and `pipefail`.'),
  cwd: argument.min(1).optional().describe('Absolute, from `~`, or relative to the default cwd.'),
  env: environment.default({}),
  runId,
};

export const execMethods = {
  'exec.run': method({
    summary: "Run a Bash command, or an executable with arguments, on the Bot's display.",
    scope: 'exec',
    needs: 'tenant',
    wantsDesktop: () => true,
    dependsOn: ['backendGeneration', 'controlEpoch'],
    mutates: true,
    capability: 'exec',
    recorded: true,
    params: tenantCall
      .extend({
        command: argument.min(1).optional().describe('A Bash command. Give this or `executable`.'),
        executable: argument.min(1).optional().describe('Run without a shell, and found through `PATH`.'),
        args: z.array(argument).max(10_000).optional(),
        ...commandOptions,
        git: gitAccess.optional(),
        stdinText: text.optional().describe('The standard input, as text.'),
        stdin: bytesBeside('stdinText'),
        timeoutMs: z
          .int()
          .min(SECOND_MS)
          .max(30 * MINUTE_MS)
          .default(2 * MINUTE_MS)
          .describe('Then the command and all that it started are killed.'),
        maxOutputBytes: z
          .int()
          .min(0)
          .max(PAYLOAD_BYTES_MAX)
          .default(MiB)
          .describe('For each of stdout and stderr. The rest is counted and dropped.'),
        stream: z.boolean().default(false).describe('Also send the output as items, as it comes.'),
      })
      .refine(({ command, executable }) => (command === undefined) !== (executable === undefined), {
        path: ['command'],
        message: 'give either command or executable',
      })
      .refine(({ args, command }) => args === undefined || command === undefined, {
        path: ['args'],
        message: 'goes with executable, not with command',
      })
      .refine(({ stdin, stdinText }) => stdin === undefined || stdinText === undefined, {
        path: ['stdinText'],
        message: 'give only one of stdin and stdinText',
      })
      .refine(({ stdinText = '' }) => new TextEncoder().encode(stdinText).length <= PAYLOAD_BYTES_MAX, {
        path: ['stdinText'],
        message: `must be at most ${PAYLOAD_BYTES_MAX / MiB} MiB`,
      }),
    deadlineMs: ({ timeoutMs }) => timeoutMs + CALL_MS_DEFAULT,
    example: { command: 'true' },
    item: outputChunk,
    result: z.object({
      exitCode: z.int().describe('128 plus the number of the signal, if one ended the command.'),
      signal: z.string().optional(),
      killedFor,
      hint: exitHint,
      stdout: bytes,
      stderr: bytes,
      stdoutBytes: z.int().describe('How much was written, kept or not.'),
      stderrBytes: z.int(),
      outputTruncated: z.boolean(),
      laterOutputPath: z
        .string()
        .optional()
        .describe('The command left a process running. What that prints from now on goes to this file.'),
      refusedHosts: z
        .array(z.string())
        .optional()
        .describe("What the gateway refused to the Computer's commands while this one ran, as `host:port`."),
      timedOut: z.boolean(),
      cwd: z.string(),
    }),
  }),
};
