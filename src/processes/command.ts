import type { TenantCall } from '../computers/link/calls.js';
import { withGitAccess } from '../computers/recipes/git.js';
import { defaultCwdOf } from '../computers/recipes/provisioner.js';
import type { GitAccess } from '../protocol/git.js';
import { desktopVariables, HOME } from '../wire/guest.js';
import type { Command, Workplace } from '../wire/processes.js';

/** A call that works with paths. It has a `workplace` if it names a run. */
export type PlacedCall = TenantCall & { workplace?: Workplace };

export interface CommandParams {
  command?: string;
  executable?: string;
  args?: string[];
  strict: boolean;
  cwd?: string;
  env: Record<string, string>;
  git?: GitAccess;
}

type Place = Pick<PlacedCall, 'workplace' | 'backend' | 'tenant' | 'fenceToken'>;

export function workplaceOf({ workplace, backend, tenant }: Place): Workplace {
  return workplace ?? { directory: defaultCwdOf(backend.recipe) ?? `${HOME}/${tenant.directory}` };
}

/** The command that the guest starts for a Bot. The caller's text is passed as whole arguments, never interpolated. */
export function commandFor(
  call: Place,
  { command, executable = '', args = [], strict, cwd, env, git }: CommandParams,
): Command {
  // `DISPLAY` is set even without a desktop. The number is reserved for the Bot, whose desktop may start while the
  // process is still running.
  const { display } = call.tenant;
  const ofBot = desktopVariables(display);
  const shell = strict ? ['/bin/bash', '-e', '-o', 'pipefail'] : ['/bin/bash'];
  return {
    ...workplaceOf(call),
    fenceToken: call.fenceToken,
    argv: command === undefined ? [executable, ...args] : [...shell, '-c', '--', command],
    cwd,
    env: withGitAccess({ ...call.backend.recipe.environment, ...ofBot, ...env }, git),
  };
}
