/** Reports the daemon's status to systemd. Outside of a unit it does nothing. */
import { execFile } from 'node:child_process';

/** A beat may be late or lost twice before the watchdog fires. */
const BEATS_PER_TIMEOUT = 3;

/** How long systemd waits for the start after each `extendStart`. */
const EXTENSION_USEC = 300_000_000;

export function notify(state: 'READY' | 'STOPPING' | 'WATCHDOG'): void {
  send(`${state}=1`);
}

/** Keeps a long start from timing out. */
export function extendStart(): void {
  send(`EXTEND_TIMEOUT_USEC=${EXTENSION_USEC}`);
}

function send(assignment: string): void {
  if (process.env.NOTIFY_SOCKET)
    execFile(
      'systemd-notify',
      [assignment],
      (error) => error && console.error(`computerd: systemd was not notified. ${error.message}`),
    );
}

/** The beats come from the event loop, so they stop when it does. */
export function feedWatchdog(): void {
  const timeoutMs = Number(process.env.WATCHDOG_USEC) / 1000;
  if (timeoutMs > 0) setInterval(notify, timeoutMs / BEATS_PER_TIMEOUT, 'WATCHDOG').unref();
}
