import { delay } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';
import type { CallParams, CallResult } from '../../wire/calls.js';
import type { Command } from '../../wire/processes.js';
import type { Gate, Turn } from '../gate.js';
import { matches } from '../processes/patterns.js';
import type { Handlers } from '../server.js';
import { attach } from './attach.js';
import type { Terminal } from './terminal.js';
import type { Terminals } from './terminals.js';

const POLL_MS = 20;

type Names = Extract<keyof Handlers, `terminal.${string}`>;

/** `ready` waits until a command may start, and completes its environment. */
export function terminalHandlers(
  terminals: Terminals,
  gate: Gate,
  ready: <Params extends Command>(params: Params, signal: AbortSignal) => Promise<Params>,
): Pick<Handlers, Names> {
  const fenced = <T>(
    named: CallParams<'terminal.close'>,
    signal: AbortSignal,
    work: (terminal: Terminal, turn: Turn) => Promise<T>,
  ) => gate.pass(named.fenceToken, signal, (turn) => work(terminals.get(named), turn));

  return {
    async 'terminal.open'(given, { signal }) {
      const params = await ready(given, signal);
      return gate.pass(
        params.fenceToken,
        signal,
        async (turn) => (await gate.awaited(turn, terminals.open(params, turn))).info,
      );
    },
    'terminal.read': (params, { signal }) =>
      fenced(params, signal, async (terminal, turn) => {
        const deadline = performance.now() + params.timeoutMs;
        for (const { text, inApplicationMode = text } of params.input) {
          const isApplicationMode = await terminal.screen.whenDrawn(() => terminal.screen.isApplicationMode);
          await type(terminal, isApplicationMode ? inApplicationMode : text, turn, deadline);
        }
        return look(terminal, params, turn, deadline);
      }),
    'terminal.attach': (params, call) =>
      fenced(params, call.signal, (terminal, turn) => attach(terminal, call, turn).then(() => terminal.info)),
    'terminal.resize': ({ cols, rows, ...named }, { signal }) =>
      fenced(named, signal, (terminal) => terminal.resize({ cols, rows }).then(() => terminal.info)),
    'terminal.list': ({ key }) => ({ terminals: terminals.list(key).map(({ info }) => info) }),
    'terminal.close': (params, { signal }) =>
      fenced(params, signal, (terminal, turn) => terminals.close(params, turn).then(() => terminal.info)),
  };
}

function type(terminal: Terminal, text: string, turn: Turn, deadline: number): Promise<void> {
  let isFirst = true;
  const guard = () => {
    turn.guard();
    if (!isFirst && performance.now() > deadline)
      throw new ComputerError('timeout', "The terminal's program is not reading, so only part of the input was typed.");
    isFirst = false;
  };
  return terminal.write(Buffer.from(text), { ...turn, guard });
}

/** Waits for the pattern, or without one for `quietMs` in which nothing is printed and nothing computes. */
async function look(
  terminal: Terminal,
  { scrollback, pattern, quietMs }: CallParams<'terminal.read'>,
  { signal }: Turn,
  deadline: number,
): Promise<CallResult<'terminal.read'>> {
  let quietSince: number | undefined;
  for (let searchedAt: number | undefined; ; await delay(POLL_MS, signal)) {
    const { hasExited, activeAt } = terminal;
    const isLast = hasExited || performance.now() >= deadline;
    const isQuiet = quietMs !== undefined && performance.now() - activeAt >= quietMs && !terminal.isWorking;
    // The last output of a program that has just stopped computing may be unread, so the quiet must show twice.
    const settled = hasExited || (isQuiet && (isLast || quietSince === activeAt));
    quietSince = isQuiet ? activeAt : undefined;
    if (!isLast && (pattern === undefined ? quietMs !== undefined && !settled : searchedAt === activeAt)) continue;
    searchedAt = activeAt;
    const { lines, ...shown } = await terminal.screen.whenDrawn(() => terminal.screen.read(scrollback));
    const matched = pattern === undefined ? undefined : matches(pattern, lines);
    if (isLast || matched !== false)
      return { ...terminal.info, ...shown, matched, settled: quietMs === undefined ? undefined : settled };
  }
}
