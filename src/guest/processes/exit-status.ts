/**
 * How a child has ended. Node has no name for a real-time signal, and reports a death by such a signal as exit code 0.
 * So the true status is read from `/proc`, where it is available from the child's exit until Node reaps the child.
 */
import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import type { Exit } from '../../wire/processes.js';
import { statusOfEnded } from './tree.js';

/** The C library reserves the two signals below `SIGRTMIN`. */
const [UNNAMED_MIN, SIGRTMIN, SIGRTMAX] = [32, 34, 64];

/** By process id, the unnamed signal that each child is known to have died of. */
const children = new Map<number, number | undefined>();

/**
 * Must run before Node reaps the child, so it is called from two places. A Node that is linked to the system's libuv
 * runs SIGCHLD listeners before it reaps. And every Node reports the end of the child's output before it reaps.
 */
export function noteDeaths(): void {
  for (const pid of children.keys()) {
    const status = statusOfEnded(pid);
    if (status >= UNNAMED_MIN && status <= SIGRTMAX) children.set(pid, status);
  }
}
process.on('SIGCHLD', noteDeaths);

function nameOf(signal: number): string {
  if (signal < SIGRTMIN) return `SIG${signal}`;
  return signal === SIGRTMIN ? 'SIGRTMIN' : signal === SIGRTMAX ? 'SIGRTMAX' : `SIGRTMIN+${signal - SIGRTMIN}`;
}

export function exitOf(child: ChildProcess, pid: number): Promise<Exit> {
  children.set(pid, undefined);
  return new Promise((resolve) =>
    child.once('exit', (code, signal) => {
      const unnamed = children.get(pid);
      children.delete(pid);
      if (signal) resolve({ exitCode: 128 + constants.signals[signal], signal });
      else resolve(unnamed ? { exitCode: 128 + unnamed, signal: nameOf(unnamed) } : { exitCode: code ?? 0 });
    }),
  );
}
