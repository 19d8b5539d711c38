/** Where the guest lives in a Computer, as the providers and the guest itself must agree. */

/**
 * Raise this when an existing call changes. A new call needs no new level, since an older guest answers it with
 * `capability-unavailable`.
 */
export const PROTOCOL_LEVEL = 13;

/** A running guest of a lower level is replaced instead of adopted. */
export const PROTOCOL_LEVEL_MIN = 13;

export const BOX_UID = 1000;
export const HOME = '/home/box';
/** The guest's own directory, relative to the home directory. */
export const OWN_DIRECTORY = '.computerd';
export const WORKSPACE = '/workspace';
/** Outside of the system directories, which a Bot may change. */
export const GUEST_BUNDLE = '/.computerd/guest.cjs';

/** Not in `/tmp`, which a Bot may well empty. */
export const RUN_DIRECTORY = '/run/computerd';
export const GUEST_SOCKET = `${RUN_DIRECTORY}/guest.sock`;

/** Where the daemon may wait for the guest, on a local engine. */
export const DIRECT_SOCKET = '/.computerd/daemon/socket';

/** For a Computer that goes through the gateway, the guest is the name server, and listens on low ports. */
export const NAME_SERVER = '127.0.0.1';
export const GATEWAY_SYSCTLS = { 'net.ipv4.ip_unprivileged_port_start': '0' };

/** Where `box` can write outside of the volumes. */
export const SCRATCH_DIRECTORIES = ['/run', '/tmp', '/var/tmp'];

/** In the default image `box` can write here too. Only what differs from the image takes the Computer's disk. */
export const SYSTEM_DIRECTORIES = ['/etc', '/usr', '/var'];

/** The address of the session bus of the desktop with this `DISPLAY`. */
export function busAddressOf(display: string): string {
  return `unix:path=${RUN_DIRECTORY}/bus${display.slice(1)}`;
}

export const ACCESSIBILITY_SOCKET = `${RUN_DIRECTORY}/accessibility`;

/** What a program needs to find the Bot's desktop, and to describe its windows to the guest. */
export function desktopVariables(display: string): Record<string, string> {
  return {
    DISPLAY: display,
    DBUS_SESSION_BUS_ADDRESS: busAddressOf(display),
    AT_SPI_BUS_ADDRESS: `unix:path=${ACCESSIBILITY_SOCKET}`,
    NO_AT_BRIDGE: '0',
    QT_LINUX_ACCESSIBILITY_ALWAYS_ON: '1',
  };
}

/**
 * The container's command, which ends when the guest does. It avoids the word "node", so `pkill -f node` misses the
 * guest.
 */
export const GUEST_COMMAND = ['tini', '--', GUEST_BUNDLE];

/** Joins an exec stream to the guest's socket, optionally waiting for a guest that is still starting. */
export function relayCommand(waitMs: number): string[] {
  return [
    '/usr/bin/socat',
    '-b262144',
    '-t0',
    'STDIO',
    `UNIX-CONNECT:${GUEST_SOCKET},retry=${waitMs / 10},interval=0.01`,
  ];
}

/** Sends SIGCONT to the guest and to its relays. A relay is recognised by having no parent in the container. */
export const CONTINUE_COMMAND = [
  'bash',
  '-c',
  `for process in /proc/[0-9]*; do
    status=$(<$process/status) && mapfile -d '' words <$process/cmdline || continue
    [[ $status == *$'\\nPPid:\\t0\\n'* || \${words[*]} == *${GUEST_BUNDLE}* ]] && kill -CONT \${process#/proc/}
  done`,
];
