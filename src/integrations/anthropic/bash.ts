import { randomUUID } from 'node:crypto';
import { ToolError } from '@anthropic-ai/sdk/helpers/beta/toolsets';
import type { BetaRunnableTool } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import { z } from 'zod';
import type { TenantHandle } from '../../client/index.js';
import { invalidField } from '../../protocol/errors.js';
import { parseRequest } from '../../protocol/validation.js';
import { seatAt } from '../seat.js';
import { FETCHED_BYTES_MAX, outputOf } from '../text.js';
import { runnable } from './runnable.js';

export interface BashOptions {
  /** Then a command and all that it started are killed. 2 minutes by default. */
  timeoutMs?: number;
  /** Work in this run's directory. */
  runId?: string;
}

/**
 * Claude expects one lasting shell, but that would be a background process, which a takeover does not stop. So each
 * command, read from stdin, gets a new shell, which loads the state of the last from the file `$1` and saves its own.
 */
const SHELL = `exec 2>&1
__state=$1 __command=$(cat); set --; exec </dev/null
__save() {
  { set +eux; } 2>/dev/null
  umask 077
  {
    for __name in $(compgen -v); do
      [[ $__name =~ ^(BASH.*|COMPUTERD_.*|DIRSTACK|EPOCH.*|FUNCNAME|LINENO|S?RANDOM|SECONDS|SHLVL|_|__name|__state|__command)$ ]] || declare -p "$__name"
    done
    declare -f; alias; printf 'builtin cd %q; OLDPWD=%q\\n' "$PWD" "$OLDPWD"
  } >"$__state" 2>/dev/null
}
shopt -s expand_aliases
. "$__state" 2>/dev/null
trap __save EXIT
eval "$__command"`;

const request = z.object({ command: z.string().nullish(), restart: z.boolean().nullish() });

/** `bash_20250124`. The directory, variables, functions and aliases last from one command to the next. */
export function bashTool(bot: TenantHandle, { timeoutMs, runId }: BashOptions = {}): BetaRunnableTool<unknown> {
  const { sight } = seatAt(bot);
  let shellId = randomUUID();
  return {
    type: 'bash_20250124',
    name: 'bash',
    ...runnable(async (input, signal) => {
      const { command, restart } = parseRequest(request, input);
      if (restart) shellId = randomUUID();
      if (restart && !command) return 'The shell was restarted.';
      if (!command) throw invalidField('command', 'is required');
      const shell = { executable: 'bash', args: ['-c', SHELL, 'bash', `/tmp/.shell-${shellId}`], stdin: command };
      const { stdout, stdoutBytes, exitCode, timedOut, killedFor } = await bot.exec.run(
        { ...shell, timeoutMs, runId, maxOutputBytes: FETCHED_BYTES_MAX, expect: sight.any },
        { signal },
      );
      const output = outputOf(stdout, stdoutBytes);
      if (timedOut) throw new ToolError(`${output}\nThe command timed out, and was killed. Run it in the background.`);
      if (exitCode === 0) return output.trim() ? output : '(no output)';
      return `${output}\n[exit code ${exitCode}${killedFor ? `, killed for want of ${killedFor}` : ''}]`;
    }),
  };
}
