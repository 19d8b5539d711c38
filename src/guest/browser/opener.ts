/** Makes `chromium` and `xdg-open`, in a shell or the desktop's menu, open a page in the desktop's one browser, and a file in its application. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RUN_DIRECTORY } from '../../wire/guest.js';
import type { Desktops } from '../desktop/desktops.js';
import { GUEST_BIN } from '../processes/user-path.js';
import { answerScripts } from '../script-socket.js';
import type { Browsers } from './browsers.js';
import { CHROMIUM, MANAGED_VARIABLE, NO_WARNING_BAR } from './launch.js';

const SOCKET = `${RUN_DIRECTORY}/browser.sock`;
const NAMES = ['chromium', 'chromium-browser', 'x-www-browser', 'sensible-browser'];

/**
 * The flags of the command that starts the browser apply until it exits. So only flags about appearance are passed on.
 */
const LASTING_FLAG = /^--(kiosk|start-fullscreen|window-size|window-position|lang|force-device-scale-factor)(=|$)/;

/**
 * The script asks the guest for the browser's profile, and runs Chromium on it. A second Chromium on a profile hands
 * its arguments to the first, and exits.
 */
const SCRIPT = `#!/bin/bash
export ${MANAGED_VARIABLE}=1
for argument; do
  case $argument in --headless* | --user-data-dir* | --temp-profile | --version | --product-version | --help | -h)
    exec ${CHROMIUM} "$@" ;;
  esac
done
answer=$(printf '%s\\0' "$DISPLAY" $$ "$@" | /usr/bin/socat -t 86400 STDIO UNIX-CONNECT:${SOCKET})
[[ $answer == --* ]] || { echo "\${0##*/}: $answer" >&2; exit 1; }
mapfile -t flags <<<"$answer"
exec ${CHROMIUM} "\${flags[@]}" "$@"
`;

/** Unlike the script of xdg-utils, this neither waits for the application to exit nor shows what that prints. */
const XDG_OPEN = `#!/bin/bash
[[ $1 =~ ^(https?|about|chrome|data): || $1 =~ \\.(html?|pdf)$ && -f $1 || ! -x /usr/bin/gio ]] && exec ${GUEST_BIN}/chromium "$@"
complaints=$(mktemp); trap 'rm "$complaints"' EXIT
/usr/bin/gio open "$@" >/dev/null 2>"$complaints" || { cat "$complaints" >&2; exit 2; }
`;

export function installOpener(desktops: Desktops, browsers: Browsers): void {
  mkdirSync(GUEST_BIN, { recursive: true });
  for (const name of NAMES) writeFileSync(join(GUEST_BIN, name), SCRIPT, { mode: 0o755 });
  writeFileSync(join(GUEST_BIN, 'xdg-open'), XDG_OPEN, { mode: 0o755 });
  process.env.BROWSER = join(GUEST_BIN, 'chromium');

  const flagsFor = async (request: string) => {
    const [display = '', asker, ...args] = request.split('\0');
    const desktop = desktops.listOpen().find((one) => one.display === display.replace(/\.0$/, ''));
    if (!desktop) throw new Error(`DISPLAY names no Bot's desktop: "${display}".`);
    const flags = args.filter((arg) => LASTING_FLAG.test(arg));
    await desktop.hold.beforeOpening(Number(asker), (await browsers.ensure(desktop, flags)).pid);
    // The browser may have been closed during that wait.
    const { profile, isSandboxed } = await browsers.ensure(desktop, flags);
    return [`--user-data-dir=${profile}`, NO_WARNING_BAR, ...(isSandboxed ? [] : ['--no-sandbox'])].join('\n');
  };
  answerScripts(SOCKET, flagsFor);
}
