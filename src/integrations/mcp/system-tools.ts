/** The tools for commands, files and runs. */
import * as z from 'zod';
import { HOUR_MS } from '../../base/units.js';
import { invalidField } from '../../protocol/errors.js';
import { methods } from '../../protocol/methods.js';
import { FETCHED_BYTES_MAX, outputOf, SHOWN_CHARACTERS_MAX, textOf } from '../text.js';
import { ACTS, ADDS, callWithOwn, fields, optionally, QUOTING, READS, tool } from './tool.js';

const exec = methods['exec.run'];
const [read, write, list] = [methods['file.read'], methods['file.write'], methods['file.list']] as const;

/** Further entries of a directory take another call. */
const ENTRIES_MAX = 200;

/**
 * A model that starts a long build will not think of the idle timeouts, so a launch keeps the Computer awake by
 * default.
 */
const KEEP_AWAKE_MS = HOUR_MS;

export const systemTools = {
  exec: tool({
    title: 'Run a command',
    description:
      'Run a Bash command on your Debian computer, and wait for it. `sudo apt-get install`, `pip install` and `npm install -g` work, and last. `sudo` only pretends: everything runs as `box`, and no service starts by itself. Each call has a new shell, which starts in your own directory. Programs with windows open on your desktop. What you start with `&` lives on, and prints to the file `laterOutputPath`. Use `process` for a server.',
    annotations: ACTS,
    input: {
      command: methods['process.launch'].params.shape.command,
      ...fields(exec.params, 'cwd', 'env', 'timeoutMs', 'runId'),
      strict: exec.params.shape.strict
        .unwrap()
        .default(false)
        .describe('Stop at the first command that fails, also inside a pipeline.'),
      stdin: write.params.shape.text,
      ...QUOTING,
    },
    output: {
      ...fields(exec.result, 'exitCode', 'signal', 'killedFor', 'hint', 'laterOutputPath', 'timedOut', 'cwd'),
      stdout: z.string(),
      stderr: z.string(),
    },
    async run({ screenId: _, ...input }, { call, lastSeen }, signal) {
      const stdin = input.stdin === undefined ? undefined : Buffer.from(input.stdin);
      const ran = await call(
        'exec.run',
        { ...input, stdin, maxOutputBytes: FETCHED_BYTES_MAX, expect: lastSeen.pinForOthers() },
        signal,
      );
      return { ...ran, stdout: outputOf(ran.stdout, ran.stdoutBytes), stderr: outputOf(ran.stderr, ran.stderrBytes) };
    },
  }),

  process: tool({
    title: 'Manage background processes',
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
    output: optionally({ ...methods['process.wait'].result.shape, ...methods['process.list'].result.shape }),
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

  read: tool({
    title: 'Read a file or a directory',
    description: `Read up to ${SHOWN_CHARACTERS_MAX} bytes of a text file, or list a directory. If there is more, the answer has the \`nextOffset\`.`,
    annotations: READS,
    input: {
      ...fields(list.params, 'path', 'runId'),
      offset: list.params.shape.offset.describe('Bytes, or entries, to skip.'),
    },
    output: {
      ...fields(read.result, 'path'),
      ...optionally({
        ...fields(read.result, 'size'),
        text: z.string(),
        ...fields(list.result, 'entries'),
        nextOffset: z.int(),
      }),
    },
    async run(input, { call }, signal) {
      const next = (count: number, total: number) => (input.offset + count < total ? input.offset + count : undefined);
      // If listing fails, either the path is a file, or the read below fails for the same reason and reports it.
      const page = await call('file.list', { ...input, length: ENTRIES_MAX }, signal).catch(() => undefined);
      if (page) return { ...page, nextOffset: next(ENTRIES_MAX, page.total) };
      const { path, size, bytes } = await call('file.read', { ...input, length: SHOWN_CHARACTERS_MAX }, signal);
      const text = textOf(bytes, { isCut: bytes.length === SHOWN_CHARACTERS_MAX });
      if (text === undefined) throw invalidField('path', `${path} is not UTF-8 text at byte ${input.offset}; use exec`);
      return { path, size, text, nextOffset: next(Buffer.byteLength(text), size) };
    },
  }),

  write: tool({
    title: 'Write a file',
    description:
      'Create or replace a text file, with its directories. Your own directory and `/home/box/shared` are durable; other places may be lost.',
    annotations: { ...ADDS, destructiveHint: true, idempotentHint: true },
    input: { ...fields(write.params, 'path', 'mode', 'runId'), text: write.params.shape.text.unwrap() },
    output: write.result.shape,
    run: (input, { call }, signal) => call('file.write', input, signal),
  }),

  run: tool({
    title: 'Manage runs',
    description:
      'A run is one task on the repositories in `/workspace`. `start` one with the `mode` `write` to get worktrees of your own, and pass its `runId` to `exec`, `process`, `read` and `write`. `finish` records its `outcome` and keeps its files. `list` shows the newest.',
    annotations: ADDS,
    input: {
      action: z.enum(['start', 'finish', 'list']),
      ...optionally({
        ...fields(methods['run.start'].params, 'mode', 'label'),
        ...fields(methods['run.finish'].params, 'runId', 'outcome', 'reason'),
      }),
    },
    output: optionally({
      ...methods['run.start'].result.shape,
      ...methods['run.finish'].result.shape,
      ...methods['run.list'].result.shape,
    }),
    run: ({ action, ...given }, modelSession, signal) => callWithOwn(`run.${action}`, given, modelSession, signal),
  }),

  doctor: tool({
    title: 'Check the computer',
    description: 'Check your computer, its desktops, browsers, disk and network. Use it when other tools keep failing.',
    annotations: READS,
    input: {},
    output: fields(methods['computer.doctor'].result, 'summary', 'checks'),
    run: (_, { call }, signal) => call('computer.doctor', {}, signal),
  }),
};
