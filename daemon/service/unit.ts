/** What `service install` adds to the files that ship, to fit this machine. */
import type { Config } from '../config/config.js';
import { SERVICE_CONFIG, SERVICE_STATE_DIRECTORY } from '../config/state-directory.js';

const FIRST_UNPRIVILEGED_PORT = 1024;

/** Quotes one word for a unit file, and escapes `%` so that systemd expands no specifier in it. */
const quoted = (word: string) => JSON.stringify(word).replaceAll('%', '%%');

export interface Machine {
  /** Node, and the daemon's script. */
  command: string[];
  /** The ids of the groups that own the engines' sockets. */
  groupIds: number[];
}

export function dropIn({ store, listen }: Config, { command, groupIds }: Machine): string {
  const words = [...command, 'serve', '--config', SERVICE_CONFIG].map((word, index) =>
    index > 0 ? word.replaceAll('$', '$$$$') : word,
  );
  const isOutside = store.type === 'disk' && !store.path.startsWith(`${SERVICE_STATE_DIRECTORY}/`);
  const isPrivileged = listen.port > 0 && listen.port < FIRST_UNPRIVILEGED_PORT;
  return [
    '# Written by `computerd service install`, which replaces it. Make changes with `systemctl edit computerd`.',
    '[Service]',
    'ExecStart=',
    `ExecStart=${words.map(quoted).join(' ')}`,
    ...groupIds.map((id) => `SupplementaryGroups=${id}`),
    ...(isOutside ? [`ReadWritePaths=${quoted(store.path)}`] : []),
    ...(isPrivileged
      ? ['CapabilityBoundingSet', 'AmbientCapabilities'].map((key) => `${key}=CAP_NET_BIND_SERVICE`)
      : []),
    '',
  ].join('\n');
}

/** Returns the sysctl file with each setting raised to the system's current value, where that is higher. */
export function neverLowering(file: string, current: (name: string) => number): string {
  return file.replace(
    /^([\w.]+) = (\d+)$/gm,
    (_, name: string, value: string) => `${name} = ${Math.max(Number(value), current(name))}`,
  );
}
