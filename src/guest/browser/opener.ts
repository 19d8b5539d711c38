/** Makes `chromium` and `xdg-open`, in a shell or the desktop's menu, open a page in the desktop's one browser. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { messageOf } from '../../protocol/errors.js';
import { RUN_DIRECTORY } from '../../wire/guest.js';
import type { Desktops } from '../desktop/desktops.js';
import type { Browsers } from './browsers.js';
import { CHROMIUM, MANAGED_VARIABLE } from './launch.js';

const SOCKET = `${RUN_DIRECTORY}/browser.sock`;
const BIN = `${RUN_DIRECTORY}/bin`;
const NAMES = ['chromium', 'chromium-browser', 'xdg-open', 'x-www-browser', 'sensible-browser'];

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
answer=$(printf '%s\\0' "$DISPLAY" $$ "$@" | socat -t 86400 STDIO UNIX-CONNECT:${SOCKET})
[[ $answer == --* ]] || { echo "\${0##*/}: $answer" >&2; exit 1; }
mapfile -t flags <<<"$answer"
exec ${CHROMIUM} "\${flags[@]}" "$@"
`;

export function installOpener(desktops: Desktops, browsers: Browsers): void {
  mkdirSync(BIN, { recursive: true });
  for (const name of NAMES) writeFileSync(join(BIN, name), SCRIPT, { mode: 0o755 });
  process.env.PATH = `${BIN}:${process.env.PATH}`;
  process.env.BROWSER = join(BIN, 'xdg-open');

  const flagsFor = async (request: string) => {
    const [display = '', asker, ...args] = request.split('\0');
    const desktop = desktops.listOpen().find((one) => one.display === display.replace(/\.0$/, ''));
    if (!desktop) throw new Error(`DISPLAY names no Bot's desktop: "${display}".`);
    const flags = args.filter((arg) => LASTING_FLAG.test(arg));
    await desktop.hold.beforeOpening(Number(asker), (await browsers.ensure(desktop, flags)).pid);
    // The browser may have been closed during that wait.
    const { profile, isSandboxed } = await browsers.ensure(desktop, flags);
    return [`--user-data-dir=${profile}`, ...(isSandboxed ? [] : ['--no-sandbox'])].join('\n');
  };
  rmSync(SOCKET, { force: true });
  createServer({ allowHalfOpen: true }, (socket) => {
    let request = '';
    socket
      .setEncoding('utf8')
      .on('error', () => {})
      .on('data', (text: string) => {
        request += text;
      })
      .on('end', async () => socket.end(await flagsFor(request).catch(messageOf)));
  }).listen(SOCKET);
}
