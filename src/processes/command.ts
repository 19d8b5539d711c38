import type { Tenant } from '../computers/tenants.js';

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
  { directory, display, key }: Tenant,
  { command, executable = '', args = [], strict, cwd, env }: Wish,
) {
  const shell = strict ? ['/bin/bash', '-e', '-o', 'pipefail'] : ['/bin/bash'];
  return {
    argv: command === undefined ? [executable, ...args] : [...shell, '-c', '--', command],
    directory,
    cwd,
    env: { DISPLAY: display, COMPUTERD_BOT_KEY: key, ...env },
  };
}
