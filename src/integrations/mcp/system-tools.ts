/** The tools for commands, terminals, runs and previews. */
import * as z from 'zod';
import { HOUR_MS } from '../../base/units.js';
import { methods, type Result } from '../../protocol/methods.js';
import { FETCHED_BYTES_MAX, outputOf, SHOWN_CHARACTERS_MAX } from '../text.js';
import { ACTS, ADDS, callWithOwn, fields, optionally, picked, QUOTING, READS, tool } from './tool.js';

const exec = methods['exec.run'];
const typing = methods['terminal.write'].params.shape;

/** How long a new terminal is given to show its prompt. */
const FIRST_OUTPUT_MS = 2000;

/**
 * A model that starts a long build will not think of the idle timeouts, so a launch keeps the Computer awake by
 * default.
 */
const KEEP_AWAKE_MS = HOUR_MS;

export const systemTools = {
  exec: tool({
    description:
      'Run a Bash command, and wait for it. Each call has a new shell, which starts in your own directory. What you start with `&` lives on, and prints to the file `laterOutputPath`. Use `process` for a server.',
    annotations: ACTS,
    input: {
      command: methods['process.launch'].params.shape.command,
      ...fields(exec.params, 'cwd', 'env', 'timeoutMs', 'runId'),
      strict: exec.params.shape.strict
        .unwrap()
        .default(false)
        .describe('Stop at the first command that fails, also inside a pipeline.'),
      stdin: methods['file.write'].params.shape.text,
      ...QUOTING,
    },
    wording: { env: null, command: '', cwd: '', runId: '' },
    async run({ screenId: _, ...input }, { call, lastSeen }, signal) {
      const stdin = input.stdin === undefined ? undefined : Buffer.from(input.stdin);
      const ran = await call(
        'exec.run',
        { ...input, stdin, maxOutputBytes: FETCHED_BYTES_MAX, expect: lastSeen.pinForOthers() },
        signal,
      );
      const facts = picked(
        ran,
        'exitCode',
        'signal',
        'killedFor',
        'hint',
        'refusedHosts',
        'laterOutputPath',
        'timedOut',
        'cwd',
      );
      return {
        fields: {
          ...facts,
          stdout: outputOf(ran.stdout, ran.stdoutBytes),
          stderr: outputOf(ran.stderr, ran.stderrBytes),
        },
      };
    },
  }),

  process: tool({
    description:
      '`launch` a Bash `command` in the background, under a `processId` that you choose. `inspect` gives its status and the end of its log, `wait` first waits for its exit or for a `pattern` in its output, `stop` ends it and all that it started, and `list` shows them all. A running process keeps the computer awake for an hour, and for as long as you keep inspecting it. After that an idle computer is paused, and later stopped.',
    annotations: ACTS,
    input: {
      action: z.enum(['launch', 'inspect', 'wait', 'stop', 'list']),
      ...optionally({
        ...fields(methods['process.launch'].params, 'processId', 'command', 'cwd', 'env', 'runId', 'restart'),
        keepAwakeMs: methods['process.launch'].params.shape.keepAwakeMs.describe(
          `While it runs, the computer stays awake for at most this long: ${KEEP_AWAKE_MS} by default.`,
        ),
        ...QUOTING,
        ...fields(methods['process.wait'].params, 'tailBytes', 'since', 'pattern', 'timeoutMs'),
      }),
    },
    wording: { env: null, command: '', cwd: '', runId: '' },
    run: ({ action, ...given }, modelSession, signal) =>
      callWithOwn(
        `process.${action}`,
        action === 'launch'
          ? { ...given, keepAwakeMs: given.keepAwakeMs ?? KEEP_AWAKE_MS, expect: modelSession.lastSeen.pinForOthers() }
          : given,
        modelSession,
        signal,
      ),
  }),

  terminal: tool({
    description:
      'A terminal for interactive programs, such as a REPL, an editor, ssh or a prompt. `open` starts Bash or a `command`, `write` sends `text` and `keys`, and both answer with the screen, as `read` does. A newline in `text` is Enter.',
    annotations: ACTS,
    input: {
      action: z.enum(['open', 'write', 'read', 'close', 'list']),
      terminalId: typing.terminalId.default('main').describe('Your name for it, `main` by default.'),
      ...optionally({
        ...fields(methods['terminal.open'].params, 'command', 'cwd', 'runId', 'cols', 'rows'),
        ...fields({ shape: typing }, 'text', 'keys', 'pattern', 'timeoutMs', 'scrollback'),
      }),
      ...QUOTING,
    },
    wording: { command: '', cwd: '', runId: '', text: '', keys: 'Such as `ctrl+c` or `Up`. They follow the text.' },
    async run({ action, ...given }, modelSession, signal) {
      const expect = action === 'open' || action === 'write' ? modelSession.lastSeen.pinForOthers() : undefined;
      const answer = await callWithOwn(`terminal.${action}`, { ...given, expect }, modelSession, signal);
      if (action === 'list' || action === 'close') return answer;
      const { terminalId, timeoutMs, pattern } = given;
      const first = { terminalId, pattern: pattern ?? '\\S', timeoutMs: pattern ? timeoutMs : FIRST_OUTPUT_MS };
      const shown =
        action === 'open'
          ? await modelSession.call('terminal.read', first, signal)
          : (answer.fields as Result<'terminal.read'>);
      const facts = picked(shown, 'status', 'foreground', 'exitCode', 'signal', 'killedFor', 'cursor', 'settled');
      const screen = shown.screen.slice(-SHOWN_CHARACTERS_MAX).toWellFormed();
      const leftOut = shown.screen.length - screen.length || undefined;
      return {
        text: `${JSON.stringify({ ...facts, matched: pattern && shown.matched, charactersLeftOut: leftOut })}\n${screen}`,
      };
    },
  }),

  run: tool({
    description:
      'A run is one task on the repositories in `/workspace`. `start` one with the `mode` `write` to get worktrees of your own, and pass its `runId` to the tools for commands and files. `finish` records its `outcome` and keeps its files. `list` shows the newest.',
    annotations: ADDS,
    input: {
      action: z.enum(['start', 'finish', 'list']),
      ...optionally({
        ...fields(methods['run.start'].params, 'mode', 'label'),
        ...fields(methods['run.finish'].params, 'runId', 'outcome', 'reason'),
      }),
    },
    run: ({ action, ...given }, modelSession, signal) => callWithOwn(`run.${action}`, given, modelSession, signal),
  }),

  share: tool({
    description:
      'Get a link to give to your user: to a web server on a `port` of this computer, or to download the file at `path`. It needs no login, and lasts an hour or `ttlMs`. A `.localhost` link works only on the machine that hosts this computer. Start a server with `process` and `restart`, so that it is there after the computer has slept.',
    annotations: { ...ADDS, openWorldHint: true },
    input: fields(methods['preview.open'].params, 'port', 'path', 'ttlMs', 'runId'),
    wording: { port: '', path: '', runId: '' },
    run: async (input, { call }, signal) => ({
      fields: picked(await call('preview.open', input, signal), 'url', 'expiresAt', 'message'),
    }),
  }),

  doctor: tool({
    description: 'Check your computer, its desktops, browsers, disk and network. Use it when other tools keep failing.',
    annotations: READS,
    input: {},
    run: async (_, { call }, signal) => ({
      fields: picked(await call('computer.doctor', {}, signal), 'summary', 'checks'),
    }),
  }),
};
