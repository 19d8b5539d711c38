/**
 * How a child has ended. Node has no name for a real-time signal, and reports a death by one as the exit code 0. So the
 * true status is read from `/proc`, where it stands from the child's last moment until Node collects it.
 */
import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import type { Exit } from '../../wire/processes.js';
import { statusOfEnded } from './tree.js';

/** The C library keeps the two before `SIGRTMIN` for itself. */
const [UNNAMED_MIN, SIGRTMIN, SIGRTMAX] = [32, 34, 64];

/** By process id, the unnamed signal that each child is known to have died of. */
const children = new Map<number, number | undefined>();

/**
 * A Node that is linked to the system's libuv runs its own SIGCHLD listeners before it collects a child. Any Node first
 * reports the end of the child's output.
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
