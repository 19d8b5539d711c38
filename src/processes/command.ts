import type { DesktopCall } from '../computers/admission.js';
import type { Command } from '../wire/processes.js';

interface Wish {
  command?: string;
  executable?: string;
  args?: string[];
  strict: boolean;
  cwd?: string;
  env: Record<string, string>;
}

/** What the guest is to start for a Bot. The caller's text only ever becomes whole arguments. */
export function commandFor(
  { desktop, claim }: DesktopCall,
  { command, executable = '', args = [], strict, cwd, env }: Wish,
): Command {
  const { directory, display, key } = desktop.tenant;
  const shell = strict ? ['/bin/bash', '-e', '-o', 'pipefail'] : ['/bin/bash'];
  return {
    claim,
    argv: command === undefined ? [executable, ...args] : [...shell, '-c', '--', command],
    directory,
    cwd,
    env: { DISPLAY: display, COMPUTERD_BOT_KEY: key, ...env },
  };
}
