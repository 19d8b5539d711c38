import { constants } from 'node:os';
import type { Exit } from '../../wire/processes.js';

const [SIGRTMIN, SIGRTMAX] = [34, 64];

function nameOf(signal: number): string {
  if (signal >= SIGRTMIN)
    return signal === SIGRTMIN ? 'SIGRTMIN' : signal === SIGRTMAX ? 'SIGRTMAX' : `SIGRTMIN+${signal - SIGRTMIN}`;
  return Object.entries(constants.signals).find(([, number]) => number === signal)?.[0] ?? `SIG${signal}`;
}

/** How a process has ended, by the status that `waitpid` gives. */
export function exitOf(status: number): Exit {
  const signal = status & 0x7f;
  return signal ? { exitCode: 128 + signal, signal: nameOf(signal) } : { exitCode: status >> 8 };
}
