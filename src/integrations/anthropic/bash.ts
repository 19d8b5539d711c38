import { randomUUID } from 'node:crypto';
import { ToolError } from '@anthropic-ai/sdk/helpers/beta/toolsets';
import type { BetaRunnableTool } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import * as z from 'zod';
import type { TenantHandle } from '../../client/index.js';
import { invalidField } from '../../protocol/errors.js';
import { parseRequest } from '../../protocol/validation.js';
import { conversationOf } from '../conversation.js';
import { FETCHED_BYTES_MAX, outputOf } from '../text.js';
import { runnable } from './runnable.js';

export interface BashOptions {
  /** After this time, a command is killed with everything that it started. 2 minutes by default. */
  timeoutMs?: number;
  /** Work in this run's directory. */
  runId?: string;
}

/**
 * Claude expects one persistent shell. That would be a background process, which a takeover does not stop. So each
 * command is read from stdin by a new shell, which loads the previous shell's state from the file `$1` and saves its
 * own there.
 *
 * The state is saved both in an EXIT trap, since the command may exit, and after the command, since the command may
 * replace the trap. The script is joined into one line, so that line numbers in errors match the command's own.
 */
const SHELL = `exec 2>&1;
__state=$1 __command=$(cat); set --; exec </dev/null;
__save() {
  set +eux; umask 077; local __name __names; mapfile -t __names < <(compgen -v);
  {
    printf 'builtin cd %q 2>/dev/null || __gone=%q; OLDPWD=%q\\n' "$PWD" "$PWD" "$OLDPWD";
    for __name in "\${__names[@]}"; do
      [[ $__name =~ ^(BASH.*|COMPUTERD_.*|DIRSTACK|EPOCH.*|FUNCNAME|LINENO|PWD|S?RANDOM|SECONDS|SHLVL|_|__.*)$ ]] || declare -p "$__name";
    done;
    declare -f; alias;
  } >|"$__state";
};
shopt -s expand_aliases extglob;
. "$__state" 2>/dev/null;
trap '{ __save; } 2>/dev/null' EXIT;
if [[ $__gone ]]; then echo "Not run: the shell's directory $__gone is gone. It is now in $PWD."; exit 1; fi;
eval "$__command";
{ __status=$?; __save; exit $__status; } 2>/dev/null`.replaceAll('\n', ' ');

const request = z.object({ command: z.string().nullish(), restart: z.boolean().nullish() });

/** `bash_20250124`. The directory, variables, functions and aliases last from one command to the next. */
export function bashTool(bot: TenantHandle, { timeoutMs, runId }: BashOptions = {}): BetaRunnableTool<unknown> {
  const { lastSeen } = conversationOf(bot);
  let shellId = randomUUID();
  return {
    type: 'bash_20250124',
    name: 'bash',
    ...runnable(bot, async (input, signal) => {
      const { command, restart } = parseRequest(request, input);
      if (restart) shellId = randomUUID();
      if (restart && !command) return 'The shell was restarted.';
      if (!command) throw invalidField('command', 'is required');
      const shell = { executable: 'bash', args: ['-c', SHELL, 'bash', `/tmp/.shell-${shellId}`], stdin: command };
      const { stdout, stdoutBytes, exitCode, timedOut, killedFor, hint, laterOutputPath, refusedHosts } =
        await bot.exec.run(
          { ...shell, timeoutMs, runId, maxOutputBytes: FETCHED_BYTES_MAX, expect: lastSeen.pinForOthers() },
          { signal },
        );
      const later = laterOutputPath ? `\n[Later output from the background goes to ${laterOutputPath}]` : '';
      const refused = refusedHosts ? `\n[The network policy refused ${refusedHosts.join(', ')}]` : '';
      const output = outputOf(stdout, stdoutBytes) + later + refused;
      if (timedOut) throw new ToolError(`${output}\nThe command timed out, and was killed. Run it in the background.`);
      if (exitCode === 0) return output.trim() ? output : '(no output)';
      return `${output}\n[exit code ${exitCode}${killedFor ? `, killed for want of ${killedFor}` : ''}]${hint ? `\n${hint}` : ''}`;
    }),
  };
}
