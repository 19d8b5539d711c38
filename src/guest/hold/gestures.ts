/** Distinguishes the processes that a person has started from those that merely started during the takeover. */
import { uptime } from 'node:os';
import { SECOND_MS } from '../../base/units.js';
import { type ProcessFacts, TICK_MS, userProcesses } from '../processes/tree.js';

/** A shell or a menu starts its command within this long. */
const LAUNCH_MS_MAX = SECOND_MS;

/** A click or a Return. */
export interface Launch {
  /** The process that received the click or the key. */
  pid: number;
  /** Since the machine's boot. */
  atMs: number;
  /** The sessions whose shells were waiting for a command to end, and so were not reading input. */
  busySessions: number[];
}

export function launchInto(pid: number): Launch {
  const busy = userProcesses().filter(
    (shell) => shell.pid === shell.session && shell.foreground > 0 && shell.foreground !== shell.group,
  );
  return { pid, atMs: uptime() * SECOND_MS, busySessions: busy.map(({ session }) => session) };
}

/** Whether this click or Return started `lineage[0]`, or the command that `lineage[0]` is part of. */
export function hasStarted({ pid, atMs, busySessions }: Launch, lineage: ProcessFacts[]): boolean {
  const [started] = lineage;
  const depth = lineage.findIndex((ancestor) => ancestor.pid === pid);
  // What the window manager starts is no longer its child, but stays in its session.
  if (!started || (depth < 0 && started.session !== pid) || busySessions.includes(started.session)) return false;
  const command = lineage.slice(0, depth < 0 ? undefined : depth).findLast(({ group }) => group === started.group);
  const afterMs = (command?.startedAtMs ?? -Infinity) - atMs;
  return afterMs >= -TICK_MS && afterMs <= LAUNCH_MS_MAX;
}
