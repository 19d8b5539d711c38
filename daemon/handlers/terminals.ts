import { botKeyOf } from '../../src/computers/ids.js';
import type { TenantCall } from '../../src/computers/link/calls.js';
import { inputOfChord } from '../../src/desktop/terminal-keys.js';
import { deliver } from '../../src/fence/operation.js';
import { commandFor } from '../../src/processes/command.js';
import { invalidField, messageOf } from '../../src/protocol/errors.js';
import type { Parsed } from '../../src/protocol/methods.js';
import type { CallName, CallParams, TerminalInput } from '../../src/wire/calls.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

type Names = Exclude<Extract<CallName, `terminal.${string}`>, 'terminal.list'>;

function ask<Name extends Names>(call: TenantCall, name: Name, params: Omit<CallParams<Name>, 'fenceToken'>) {
  const { backend, fenceToken, operation } = call;
  return backend.link.call(name, { ...params, fenceToken } as CallParams<Name>, { signal: operation.signal });
}

function inputOf({ text = '', keys = [] }: Parsed<'terminal.write'>): TerminalInput[] {
  try {
    return [{ text: text.replace(/\r?\n/g, '\r') }, ...[keys].flat().map(inputOfChord)];
  } catch (error) {
    throw invalidField('keys', messageOf(error));
  }
}

export function terminalHandlers({ runs }: Pick<Services, 'runs'>): HandlersFor<'terminal'> {
  return {
    'terminal.open'(call, { terminalId, cols, rows, runId, command, cwd, env }) {
      const workplace = runId === undefined ? undefined : runs.workplaceOf(call.computer, runId);
      const started = commandFor({ ...call, workplace }, { command, executable: '/bin/bash', strict: false, cwd, env });
      return ask(call, 'terminal.open', { ...started, terminalId, cols, rows });
    },
    'terminal.write'(call, params) {
      const { terminalId, scrollback, pattern, quietMs, timeoutMs } = params;
      return ask(call, 'terminal.read', {
        terminalId,
        input: inputOf(params),
        scrollback,
        pattern,
        quietMs,
        timeoutMs,
      });
    },
    'terminal.read': (call, { terminalId, scrollback, pattern, timeoutMs }) =>
      ask(call, 'terminal.read', { terminalId, input: [], scrollback, pattern, timeoutMs }),
    'terminal.attach'({ backend, fenceToken, operation, sink, upload }, { terminalId }) {
      const onItem = (bytes: Uint8Array) => deliver(sink, { bytes });
      return backend.link.call(
        'terminal.attach',
        { fenceToken, terminalId },
        { signal: operation.signal, upload, onItem },
      );
    },
    'terminal.resize': (call, { terminalId, cols, rows }) => ask(call, 'terminal.resize', { terminalId, cols, rows }),
    async 'terminal.list'({ computer: { lifecycle } }, { botId }) {
      const backend = lifecycle.guest && (await lifecycle.adopt());
      return backend?.link.call('terminal.list', { key: botKeyOf(botId) }) ?? { terminals: [] };
    },
    'terminal.close': (call, { terminalId }) => ask(call, 'terminal.close', { terminalId }),
  };
}
